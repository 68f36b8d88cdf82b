--@provides fanOutBooks
-- The books of fan-outs. They are defined at first use, so that a queue without fan-outs does not pay for them.
--@use scripts/base
local forFanOuts

local function fanOutBooks()
  if forFanOuts then return forFanOuts end
  --@use fan-out/book fan-out/unseen-end
  forFanOuts = { noteChild = noteChild, noteBeforeRemoval = noteBeforeRemoval, flush = flushBooks, bookOf = bookOf,
    startBook = startBook, findChild = findChild, childId = childId, outcomesKey = outcomesKey, statesOf = statesOf,
    childState = childState, openCount = openCount, setChild = setChild, findEnd = findEnd, forgetStandIn = forgetStandIn }
  return forFanOuts
end

flushers[#flushers + 1] = function()
  if forFanOuts then forFanOuts.flush() end
end
