--@provides stateOf
-- Drover's state for a stored task. BullMQ's sets are the truth; our indexes only say why a task is in one.
--@use scripts/base queues/delay-score

local function isIndexed(index, id)
  local score = call('ZSCORE', index, id)
  return score and (score == 'inf' or tonumber(score) > now)
end

-- Returns the state and, for a task that is due later, when.
local function stateOf(id)
  if call('ZSCORE', Key.prioritized, id) then return 'waiting' end
  if call('ZSCORE', Key.completed, id) then return 'completed' end
  if call('ZSCORE', Key.failed, id) then
    return call('ZSCORE', Key.cancelled, id) and 'cancelled' or call('ZSCORE', Key.expired, id) and 'expired' or 'failed'
  end
  local lock = call('GET', base .. id .. Name.lock)
  local isHandedOver = lock and string.find(lock, Shared.HANDOVER_LOCK, 1, true) == 1
  if lock then return isHandedOver and string.sub(lock, #Shared.HANDOVER_LOCK + 1) or 'running' end

  local score = tonumber(call('ZSCORE', Key.delayed, id))
  local due = score and dueOfScore(score)
  if due and due > now and not isIndexed(Key.unserved, id) then
    return isIndexed(Key.suspended, id) and 'suspended' or isIndexed(Key.retrying, id) and 'retrying' or 'scheduled', due
  end
  if call('ZSCORE', Key.parked, id) then return isIndexed(Key.suspended, id) and 'suspended' or 'waiting' end
  return not due and call('LPOS', Key.active, id) and 'running' or 'waiting'
end
