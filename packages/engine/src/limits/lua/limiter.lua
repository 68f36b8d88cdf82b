--@provides queueLimiter keyLimiter limiterRoom chargeLimiter refitLimiter refundRate
-- The rate limits of a queue and of its keys.
--
-- A limiter is a limit with the names of its log and its counter. The log keeps the limit in any span. The counter is all
-- that a stock worker or Drover 0.1 knows, so a start needs room in both, and is charged to both.
--@use scripts/base limits/keys limits/start-log limits/window queues/queue

local function queueLimiter()
  return queue.rateMax and { max = queue.rateMax, per = queue.rateWindow, log = Key.queueStarts, counter = Key.limiter }
end

local function keyLimiter(key)
  local limit = limitsOf(key).rateLimit
  return limit and { max = limit.max, per = limit.per, log = Key.keyStarts .. key, counter = Key.keyCounter .. key }
end

-- How many more may start and, if none, the milliseconds until it is worth asking again.
local function limiterRoom(limiter)
  local room, wait = logRoom(limiter.log, limiter)
  if wait then return room, wait end
  local shared, left = windowRoom(limiter.counter, limiter)
  return math.min(room, shared), left
end

local function chargeLimiter(limiter, count)
  if count == 0 then return end
  logStarts(limiter.log, limiter, count)
  chargeWindow(limiter.counter, limiter, count)
end

-- After `per` has changed.
local function refitLimiter(limiter)
  renewLog(limiter.log, limiter.per)
  -- During a hold, the queue's counter is what stops other workers.
  if queue.heldUntil and limiter.counter == Key.limiter then return end
  if call('PTTL', limiter.counter) > limiter.per then call('PEXPIRE', limiter.counter, integer(limiter.per)) end
end

-- For a claim that did not start its task. One that no longer counts has nothing to give back.
local function refundRate(id)
  local claimedAt, links = unpack(call('HMGET', base .. id, 'processedOn', 'd.links'))
  local function refund(limiter)
    if not (limiter and unlogStart(limiter.log, limiter, tonumber(claimedAt) or 0)) then return false end
    refundWindow(limiter.counter)
    return true
  end
  refund(queueLimiter())
  local key = (decodeJson(links) or {}).key
  if key and refund(keyLimiter(key)) and call('ZREM', Key.keyTimers, key) == 1 then markKey(key) end
end
