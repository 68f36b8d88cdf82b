-- A shard's schedule keys, and what all schedule scripts do with them.
--@use scripts/base
local dueKey, labelsKey, errorsKey = own .. 'schedules', own .. 'schedule-list', own .. 'schedule-errors'
local listSizeKey = own .. 'schedule-list-size'

local function scheduleKey(id)
  return own .. 'schedule:' .. id
end

local function openTasksKey(id)
  return own .. 'schedule-tasks:' .. id
end

local function movedKey(id)
  return own .. 'schedule-moved:' .. id
end

local function twinKey(digest)
  return own .. 'schedule-twin:' .. digest
end

-- The named fields that a schedule has. One that is missing or of the wrong type has none.
local function readSchedule(id, names)
  local values, fields = redis.pcall('HMGET', scheduleKey(id), unpack(names)), {}
  for index, name in ipairs(names) do fields[name] = values[index] or nil end
  return fields
end

local function findTwin(digest)
  local id = call('GET', twinKey(digest))
  return id and call('EXISTS', scheduleKey(id)) == 1 and id
end

local function indexTwin(id, digest)
  if digest ~= '' and not findTwin(digest) then call('SET', twinKey(digest), id) end
end

-- The keys that last as long as the schedule's own.
local function companionsOf(id)
  local digest = readSchedule(id, { 'twinDigest' }).twinDigest or ''
  return { openTasksKey(id), movedKey(id), digest ~= '' and findTwin(digest) == id and twinKey(digest) or nil }
end

local function labelsAfter(label, count)
  return call('ZRANGE', labelsKey, label and '(' .. label or '-', '+', 'BYLEX', 'LIMIT', '0', count)
end

local function idOfLabel(label)
  return string.sub(label, -36)
end

local function addToList(label)
  if call('ZADD', labelsKey, '0', label) == 1 then call('INCR', listSizeKey) end
end

local function removeFromList(label)
  if call('ZREM', labelsKey, label or '') == 1 then call('DECR', listSizeKey) end
  if call('EXISTS', labelsKey) == 0 then call('DEL', listSizeKey) end
end

-- By how many the list has grown without being counted: the work of a release that does not index twins.
local function listDrift()
  return call('ZCARD', labelsKey) - (tonumber(call('GET', listSizeKey)) or 0)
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
