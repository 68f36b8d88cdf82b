--@provides tellStoredEnd
-- Tells a parent how its child ended, from what is left of a child that has ended or is gone.
--@use scripts/base results/outcomes tasks/conclude

local function tellStoredEnd(id, parent)
  local result, failedReason = unpack(redis.pcall('HMGET', base .. id, 'returnvalue', 'failedReason'))
  local completion = call('ZSCORE', Key.completed, id) and { returnvalue = result } or not failedReason and findOutcome(id)
  if completion then
    tellParent(id, parent, 'completed', completion.returnvalue or '')
  elseif failedReason then
    tellParent(id, parent, 'failed', nil, { name = 'Error', message = failedReason })
  else
    tellParent(id, parent, 'failed', nil, droverError('NOT_FOUND', 'The task was removed before its end was known.'))
  end
end
