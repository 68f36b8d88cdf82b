--@provides makeReady makeReadyAgain promoteDue resume
-- How a task becomes ready: through its key, if it has one.
--@use scripts/base limits/keys queues/delayed queues/ready

-- `links` is the task's decoded `d.links` or nil, and `previous` the BullMQ state that it leaves.
local function makeReady(id, priority, links, previous)
  local key = links and links.key
  -- An ordered task stays admitted while it backs off.
  if key and not (previous and admittedPlace(id, key)) then
    holdForKey(id, key, placeInLine(key, priority, nextOrder(), id))
  else
    pushReady(id, priority, previous)
  end
end

-- For a stored task that has just been taken out of the state `previous`.
local function makeReadyAgain(id, previous)
  local exists, priority, links, delay =
    unpack(redis.pcall('HMGET', base .. id, 'timestamp', 'priority', 'd.links', 'delay'))
  if not exists then return end
  if delay ~= '0' then call('HSET', base .. id, 'delay', '0') end
  makeReady(id, tonumber(priority) or 0, decodeJson(links), previous)
end

local function promoteDue()
  for _, id in ipairs(takeDue(1000)) do makeReadyAgain(id, 'delayed') end
end

-- Makes a suspended task ready. Returns whether it was suspended.
local function resume(id)
  if call('ZREM', Key.suspended, id) == 0 then return false end
  flushDelayed()
  local previous = call('ZREM', Key.delayed, id) == 1 and 'delayed'
  if not previous then
    -- Its time has come already, and it may be parked again, this time by its key.
    local links = decodeJson(call('HGET', base .. id, 'd.links'))
    if links and links.key and call('ZSCORE', Key.held .. links.key, id) then return false end
    previous = call('ZREM', Key.parked, id) == 1 and 'waiting-children'
  end
  if not previous then return false end
  call('HSET', base .. id, 'd.readyAt', nowText)
  makeReadyAgain(id, previous)
  return true
end
