--@provides keys groupOf limitsOf markKey placeInLine holdForKey admittedPlace demote leaveKey restKey settleKeys
-- Limits by key. A key here is its group, a newline, and the user's key.
--
-- Each of a key's tasks is `admitted` (ready, running or, if ordered, backing off) or `held`, and then also in BullMQ's
-- `waiting-children`. Changes mark the key; settleKeys() then admits what its limits allow.
--@use scripts/base queues/queue queues/ready
local keys = { groups = {}, limits = {}, marked = {}, isMarked = {}, unparked = {} }

local function groupOf(key)
  return string.match(key, '^[^\n]*')
end

-- { concurrency, ordered, rateLimit, paused }: the group's, overlaid with what an operator set for this key.
local function limitsOf(key)
  if keys.limits[key] then return keys.limits[key] end
  local name = groupOf(key)
  local group = keys.groups[name] or decodeJson(call('HGET', Key.keyGroups, name)) or { concurrency = 1 }
  local limits = group
  if keys.overridden == nil then keys.overridden = call('EXISTS', Key.keyOverrides) == 1 end
  local override = keys.overridden and decodeJson(call('HGET', Key.keyOverrides, key))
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
  if isAdopted and id and not isOurs(id) then
    priority = math.min(Shared.NORMAL_PRIORITY + priority, 2 * Shared.NORMAL_PRIORITY - 1)
  end
  return readyScore(priority == 0 and Shared.NORMAL_PRIORITY or priority, order)
end

local function holdForKey(id, key, place)
  call('ZADD', Key.held .. key, integer(place), id)
  -- Most are admitted within the same call, and never need parking.
  keys.unparked[id] = true
  markKey(key)
end

local function admittedPlace(id, key)
  return tonumber(call('ZSCORE', Key.admitted .. key, id))
end

-- Sends an admitted task back to its place in the line.
local function demote(id, key, place)
  call('ZREM', Key.admitted .. key, id)
  holdForKey(id, key, place)
end

local function leaveKey(id, key)
  if call('ZREM', Key.admitted .. key, id) == 0 then call('ZREM', Key.held .. key, id) end
  keys.unparked[id] = nil
  markKey(key)
end

local function restKey(key, untilTime)
  call('ZADD', Key.keyTimers, integer(untilTime), key)
  keys.anyRests = true
end

local function isResting(key)
  if keys.anyRests == nil then keys.anyRests = call('EXISTS', Key.keyTimers) == 1 end
  return keys.anyRests and call('ZSCORE', Key.keyTimers, key)
end

local function admitNext(key)
  local head = call('ZPOPMIN', Key.held .. key)
  local id = head[1]
  -- A stock client may have removed it meanwhile.
  if not keys.unparked[id] and call('ZREM', Key.parked, id) == 0 then return 0 end
  keys.unparked[id] = nil
  call('ZADD', Key.admitted .. key, head[2], id)
  pushReady(id, priorityOf(id))
  return 1
end

-- Returns how many tasks the key has.
local function settleKey(key)
  local held, admitted = call('ZCARD', Key.held .. key), call('ZCARD', Key.admitted .. key)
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
  callMany('ZADD', Key.busyKeys, sized)
  callMany('ZREM', Key.busyKeys, emptied)
  for id in pairs(keys.unparked) do
    parked[#parked + 1] = nowText
    parked[#parked + 1] = id
  end
  callMany('ZADD', Key.parked, parked)
  keys.marked, keys.isMarked, keys.unparked = {}, {}, {}
end

flushers[#flushers + 1] = settleKeys
