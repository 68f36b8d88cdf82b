--@provides readSchedule findTwin indexTwin companionsOf labelsAfter idOfLabel addToList removeFromList listDrift
--@provides nextDueAt
-- A shard's schedule keys, and what all schedule scripts do with them.
--@use scripts/base

-- The named fields that a schedule has. One that is missing or of the wrong type has none.
local function readSchedule(id, names)
  local values, fields = redis.pcall('HMGET', Key.schedule .. id, unpack(names)), {}
  for index, name in ipairs(names) do fields[name] = values[index] or nil end
  return fields
end

local function findTwin(digest)
  local id = call('GET', Key.scheduleTwin .. digest)
  return id and call('EXISTS', Key.schedule .. id) == 1 and id
end

local function indexTwin(id, digest)
  if digest ~= '' and not findTwin(digest) then call('SET', Key.scheduleTwin .. digest, id) end
end

-- The keys that last as long as the schedule's own.
local function companionsOf(id)
  local digest = readSchedule(id, { 'twinDigest' }).twinDigest or ''
  return { Key.scheduleTasks .. id, Key.scheduleMoved .. id,
    digest ~= '' and findTwin(digest) == id and Key.scheduleTwin .. digest or nil }
end

-- No UTF-8 has the byte 255, so that comes after whatever follows `prefix`.
local function labelsAfter(label, count, prefix)
  prefix = prefix or ''
  local from = label and string.sub(label, 1, #prefix) == prefix and '(' .. label or '[' .. prefix
  return call('ZRANGE', Key.scheduleList, from, '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', '0', count)
end

local function idOfLabel(label)
  return string.sub(label, -36)
end

local function addToList(label)
  if call('ZADD', Key.scheduleList, '0', label) == 1 then call('INCR', Key.scheduleListSize) end
end

local function removeFromList(label)
  if call('ZREM', Key.scheduleList, label or '') == 1 then call('DECR', Key.scheduleListSize) end
  if call('EXISTS', Key.scheduleList) == 0 then call('DEL', Key.scheduleListSize) end
end

-- By how many the list has grown without being counted: the work of a release that does not index twins.
local function listDrift()
  return call('ZCARD', Key.scheduleList) - (tonumber(call('GET', Key.scheduleListSize)) or 0)
end

-- When the leader is next needed. Paused and ended schedules are scored +inf.
local function nextDueAt()
  local score = lowestScore(Key.schedulesDue)
  return score ~= math.huge and score or nil
end
