-- A shard's schedule keys, and what all schedule scripts do with them.
--@use base
local dueKey, listKey, errorsKey = own .. 'schedules', own .. 'schedule-list', own .. 'schedule-errors'

local function scheduleKey(id)
  return own .. 'schedule:' .. id
end

local function openTasksKey(id)
  return own .. 'schedule-tasks:' .. id
end

-- The named fields that a schedule has. One that is missing or of the wrong type has none.
local function readSchedule(id, names)
  local values, fields = redis.pcall('HMGET', scheduleKey(id), unpack(names)), {}
  for index, name in ipairs(names) do fields[name] = values[index] or nil end
  return fields
end

local function isUnfinished(taskId)
  local fields = redis.pcall('HMGET', base .. taskId, 'timestamp', 'finishedOn')
  return fields[1] and not fields[2] or false
end

-- When the leader is next needed. Paused and ended schedules are scored +inf.
local function nextDueAt()
  local score = lowestScore(dueKey)
  return score ~= math.huge and score or nil
end
