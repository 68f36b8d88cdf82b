-- What only other clients' jobs need. It is defined at first use, so that Drover's tasks do not pay for it.
--@use queues/queue
local forStock

local function stock()
  if forStock then return forStock end
  --@use stock/lists
  --@use stock/at-risk
  --@use stock/job-ties
  forStock = { gatherList = gatherList, watchPause = watchPause, findDropped = findDropped, leaveParent = leaveParent,
    rejoinParent = rejoinParent, awaitChildren = awaitChildren, freeDeduplicationId = freeDeduplicationId }
  return forStock
end
