--@provides wakeRestedKeys passesKey beginKeying finishKeying
-- What a key checks at the moment one of its tasks would start, and how a task that came without its key gets it.
--@use scripts/base limits/key-holds limits/keys limits/limiter limits/start-log queues/ready shared-limits/line

-- How long an ordered key waits for an earlier task that a worker is still keying: it may turn out to be its own.
-- It is longer if that task waits for a worker that has its secret.
local KEYING_PATIENCE, SECRET_PATIENCE = 25, 500

local function wakeRestedKeys()
  local due = call('ZRANGE', Key.keyTimers, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', '500')
  callMany('ZREM', Key.keyTimers, due)
  for _, key in ipairs(due) do markKey(key) end
end

local function keyRestsUntil(id, key, limits, hasStarted)
  if limits.ordered and not hasStarted then
    keys.firstKeying = keys.firstKeying or call('ZRANGE', Key.keying, '0', '0', 'WITHSCORES')
    local first, place = unpack(keys.firstKeying)
    if first and tonumber(place) < admittedPlace(id, key) then
      return now + (redis.pcall('HEXISTS', base .. first, 'd.needs') == 1 and SECRET_PATIENCE or KEYING_PATIENCE)
    end
  end
  if not limits.rateLimit then return nil end
  local limiter = keyLimiter(key)
  local _, wait = limiterRoom(limiter)
  if not wait then return chargeLimiter(limiter, 1) end
  -- A worker with a longer `per` may have started since the log was written.
  renewLog(limiter.log, limiter.per)
  return now + wait
end

-- Whether a ready task may start. If not, its key holds it from here on.
local function passesKey(id, key, hasStarted)
  local rank, limits = call('ZRANK', Key.admitted .. key, id), limitsOf(key)
  if not rank then
    -- A stock client made it ready, knowing nothing of keys.
    holdForKey(id, key, placeInLine(key, priorityOf(id), nextOrder(), id))
    return false
  end
  -- It may have been admitted under a higher limit.
  if not limits.paused and rank < limits.concurrency then
    local restsUntil = keyHeldUntil(key) or keyRestsUntil(id, key, limits, hasStarted)
    if not restsUntil then return true end
    restKey(key, restsUntil)
  end
  demote(id, key, admittedPlace(id, key))
  return false
end

-- Remembers when a task became ready, while a worker works out its key. It must still be in `prioritized` or `wait`.
local function beginKeying(id)
  local score = tonumber(call('ZSCORE', Key.prioritized, id))
  local order = score and currentOrder() - (currentOrder() - score % Shared.PRIORITY_SPAN) % Shared.PRIORITY_SPAN or nextOrder()
  call('ZADD', Key.keying, 'NX', integer(order), id)
  keys.firstKeying = nil
end

local function finishKeying(id, key, priority)
  local place = placeInLine(key, priority, tonumber(call('ZSCORE', Key.keying, id)) or nextOrder(), id)
  call('ZREM', Key.keying, id)
  holdForKey(id, key, place)
  if not limitsOf(key).ordered then return end
  -- A later task of the key may have been admitted meanwhile. The gate has kept it from starting.
  local later = call('ZRANGE', Key.admitted .. key, '(' .. integer(place), '+inf', 'BYSCORE', 'WITHSCORES')
  if not later[1] or (tonumber(call('HGET', base .. later[1], 'ats')) or 0) > 0 then return end
  flushReady()
  if call('ZREM', Key.prioritized, later[1]) == 1 or leaveLine(later[1]) or call('LREM', Key.wait, '1', later[1]) == 1 then
    demote(later[1], key, tonumber(later[2]))
  end
end
