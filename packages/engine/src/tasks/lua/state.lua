-- Drover's state for a stored task. BullMQ's sets are the truth; our indexes only say why a task is in one.
--@use scripts/base

local function isIndexed(index, id)
  local score = call('ZSCORE', own .. index, id)
  return score and (score == 'inf' or tonumber(score) > now)
end

-- Returns the state and, for a task that is due later, when.
local function stateOf(id)
  if call('ZSCORE', base .. 'prioritized', id) then return 'waiting' end
  if call('ZSCORE', base .. 'completed', id) then return 'completed' end
  if call('ZSCORE', base .. 'failed', id) then
    return call('ZSCORE', own .. 'cancelled', id) and 'cancelled' or call('ZSCORE', own .. 'expired', id) and 'expired' or 'failed'
  end
  local lock = call('GET', base .. id .. ':lock')
  if lock then return string.match(lock, '^handover%-(%a+)$') or 'running' end

  local score = tonumber(call('ZSCORE', base .. 'delayed', id))
  local due = score and math.floor(score / 4096)
  if due and due > now and not isIndexed('unserved', id) then
    return isIndexed('suspended', id) and 'suspended' or isIndexed('retrying', id) and 'retrying' or 'scheduled', due
  end
  if call('ZSCORE', base .. 'waiting-children', id) then return isIndexed('suspended', id) and 'suspended' or 'waiting' end
  return not due and call('LPOS', base .. 'active', id) and 'running' or 'waiting'
end
