-- How a task becomes ready: through its key, if it has one.
--@use limits/keys
--@use queues/delayed

-- `links` is the task's decoded `d.links` or nil, and `previous` the BullMQ state that it leaves.
local function enter(id, priority, links, previous)
  local key = links and links.key
  -- An ordered task stays admitted while it backs off.
  if key and not (previous and admittedPlace(id, key)) then
    holdForKey(id, key, placeInLine(key, priority, nextOrder(), id))
  else
    pushReady(id, priority, previous)
  end
end

-- For a stored task that has just been taken out of the state `previous`.
local function reenter(id, previous)
  local fields = redis.pcall('HMGET', base .. id, 'timestamp', 'priority', 'd.links', 'delay')
  if not fields[1] then return end
  if fields[4] ~= '0' then call('HSET', base .. id, 'delay', '0') end
  enter(id, tonumber(fields[2]) or 0, decodeJson(fields[3]), previous)
end

local function promoteDue()
  for _, id in ipairs(takeDue(1000)) do reenter(id, 'delayed') end
end

-- Makes a suspended task ready. Returns whether it was suspended.
local function resume(id)
  if call('ZREM', own .. 'suspended', id) == 0 then return false end
  flushDelayed()
  local previous = call('ZREM', delayedKey, id) == 1 and 'delayed'
  if not previous then
    -- Its time has come already, and it may be parked again, this time by its key.
    local links = decodeJson(call('HGET', base .. id, 'd.links'))
    if links and links.key and call('ZSCORE', own .. 'held:' .. links.key, id) then return false end
    previous = call('ZREM', parkedKey, id) == 1 and 'waiting-children'
  end
  if not previous then return false end
  call('HSET', base .. id, 'd.readyAt', nowText)
  reenter(id, previous)
  return true
end
