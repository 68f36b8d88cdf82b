--@provides fanOutBooks noteIfChild noteChildrenAmong
-- The books of fan-outs. They are defined at first use, so that other tasks do not pay for them.
--@use scripts/base fan-out/child-id
local forFanOuts

local function fanOutBooks()
  if forFanOuts then return forFanOuts end
  --@use fan-out/book fan-out/unseen-end
  forFanOuts = { noteChild = noteChild, noteBeforeRemoval = noteBeforeRemoval, flush = flushBooks, bookOf = bookOf,
    startBook = startBook, findChild = findChild, childId = childId, outcomesKey = outcomesKey, statesOf = statesOf,
    childState = childState, openCount = openCount, setChild = setChild, findEnd = findEnd, forgetStandIn = forgetStandIn }
  return forFanOuts
end

local function noteIfChild(id, state, text)
  return mayBeChild(id) and (forFanOuts or fanOutBooks()).noteChild(id, state, text)
end

-- For tasks that are about to be deleted.
local function noteChildrenAmong(ids)
  for _, id in ipairs(ids) do
    if mayBeChild(id) then (forFanOuts or fanOutBooks()).noteBeforeRemoval(id) end
  end
end

flushers[#flushers + 1] = function()
  if forFanOuts then forFanOuts.flush() end
end
