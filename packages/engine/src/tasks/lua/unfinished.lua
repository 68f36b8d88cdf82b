--@provides isUnfinished
-- Whether a task exists and has not ended.
--@use scripts/base

local function isUnfinished(id)
  local exists, finishedOn = unpack(redis.pcall('HMGET', base .. id, 'timestamp', 'finishedOn'))
  return exists and not finishedOn or false
end
