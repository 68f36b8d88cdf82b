-- Limits by key. A key here is its group, a newline, and the user's key.
--
-- Each of a key's tasks is `admitted` (ready, running or, if ordered, backing off) or `held`, and then also in BullMQ's
-- `waiting-children`. Changes mark the key; settleKeys() then admits what its limits allow.
--@use queues/ready
local parkedKey, keyIndexKey, keyTimersKey, keyingKey =
  base .. 'waiting-children', own .. 'keys', own .. 'key-timers', own .. 'keying'
local keys = { groups = {}, limits = {}, marked = {}, isMarked = {}, unparked = {} }

-- { concurrency, ordered, rateLimit, paused }: the group's, overlaid with what an operator set for this key.
local function limitsOf(key)
  if keys.limits[key] then return keys.limits[key] end
  local name = string.match(key, '^[^\n]*')
  local group = keys.groups[name] or decodeJson(call('HGET', own .. 'key-groups', name)) or { concurrency = 1 }
  local limits = group
  if keys.overridden == nil then keys.overridden = call('EXISTS', own .. 'key-overrides') == 1 end
  local override = keys.overridden and decodeJson(call('HGET', own .. 'key-overrides', key))
  if override then
    limits = { ordered = group.ordered, paused = override.paused, rateLimit = override.rateLimit or group.rateLimit }
    limits.concurrency = override.concurrency or group.concurrency
    if group.ordered then limits.concurrency = math.min(limits.concurrency, 1) end
  end
  keys.groups[name], keys.limits[key] = group, limits
  return limits
end

local function markKey(key)
  if keys.isMarked[key] then return end
  keys.isMarked[key], keys.marked[#keys.marked + 1] = true, key
end

-- Where a task stands in its key's line. An ordered key ignores priority.
local function placeInLine(key, priority, order, id)
  if limitsOf(key).ordered then return order end
  -- BullMQ runs a job with any priority after those with none, which stand in line with tasks of normal priority.
  if isAdopted and id and not isOurs(id) then priority = math.min(NORMAL_PRIORITY + priority, 2 * NORMAL_PRIORITY - 1) end
  return readyScore(priority == 0 and NORMAL_PRIORITY or priority, order)
end

local function holdForKey(id, key, place)
  call('ZADD', own .. 'held:' .. key, integer(place), id)
  -- Most are admitted within the same call, and never need parking.
  keys.unparked[id] = true
  markKey(key)
end

local function admittedPlace(id, key)
  return tonumber(call('ZSCORE', own .. 'admitted:' .. key, id))
end

-- Sends an admitted task back to its place in the line.
local function demote(id, key, place)
  call('ZREM', own .. 'admitted:' .. key, id)
  holdForKey(id, key, place)
end

local function leaveKey(id, key)
  if call('ZREM', own .. 'admitted:' .. key, id) == 0 then call('ZREM', own .. 'held:' .. key, id) end
  keys.unparked[id] = nil
  markKey(key)
end

local function restKey(key, untilTime)
  call('ZADD', keyTimersKey, integer(untilTime), key)
  keys.anyRests = true
end

local function isResting(key)
  if keys.anyRests == nil then keys.anyRests = call('EXISTS', keyTimersKey) == 1 end
  return keys.anyRests and call('ZSCORE', keyTimersKey, key)
end

local function admitNext(key)
  local head = call('ZPOPMIN', own .. 'held:' .. key)
  local id = head[1]
  -- A stock client may have removed it meanwhile.
  if not keys.unparked[id] and call('ZREM', parkedKey, id) == 0 then return 0 end
  keys.unparked[id] = nil
  call('ZADD', own .. 'admitted:' .. key, head[2], id)
  pushReady(id, tonumber(call('HGET', base .. id, 'priority')) or 0)
  return 1
end

-- Returns how many tasks the key has.
local function settleKey(key)
  local held, admitted = call('ZCARD', own .. 'held:' .. key), call('ZCARD', own .. 'admitted:' .. key)
  local limits = held > 0 and limitsOf(key)
  if limits and admitted < limits.concurrency and not limits.paused and not isResting(key) then
    while held > 0 and admitted < limits.concurrency do
      held, admitted = held - 1, admitted + admitNext(key)
    end
  end
  return held + admitted
end

local function settleKeys()
  if not keys.marked[1] then return end
  local sized, emptied, parked = {}, {}, {}
  for _, key in ipairs(keys.marked) do
    local size, count = settleKey(key), #sized
    if size > 0 then sized[count + 1], sized[count + 2] = integer(size), key else emptied[#emptied + 1] = key end
  end
  callMany('ZADD', keyIndexKey, sized)
  callMany('ZREM', keyIndexKey, emptied)
  for id in pairs(keys.unparked) do
    parked[#parked + 1] = nowText
    parked[#parked + 1] = id
  end
  callMany('ZADD', parkedKey, parked)
  keys.marked, keys.isMarked, keys.unparked = {}, {}, {}
end

flushers[#flushers + 1] = settleKeys
