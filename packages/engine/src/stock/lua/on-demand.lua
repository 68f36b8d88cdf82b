--@provides stock
-- What only other clients' jobs need. It is defined at first use, so that Drover's tasks do not pay for it.
-- What other libraries need too is included first, outside the function.
--@use queues/queue tasks/unfinished
local forStock

local function stock()
  if forStock then return forStock end
  --@use stock/at-risk stock/job-ties stock/lists
  forStock = { gatherList = gatherList, watchPause = watchPause, findDropped = findDropped, leaveParent = leaveParent,
    rejoinParent = rejoinParent, awaitChildren = awaitChildren, freeDeduplicationId = freeDeduplicationId }
  return forStock
end
