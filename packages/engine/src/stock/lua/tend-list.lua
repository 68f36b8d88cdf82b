--@provides tendList
-- Keeps other clients' jobs from being lost around a pause.
--@use scripts/base queues/queue queues/ready stock/on-demand

-- One bounded step. Returns whether another is due.
local function tendList()
  if not queue.paused and call('EXISTS', Key.paused, Key.atRisk, Key.heard) == 0 then return false end
  flushReady()
  local list, isWhole = stock().gatherList(base)
  if not isWhole then return true end
  if queue.paused then stock().watchPause(list) end
  local dropped, more = stock().findDropped()
  for _, id in ipairs(dropped) do pushReady(id, 0) end
  flushReady()
  return more
end
