--@provides tookSlowPath slowPath
-- What an exchange needs for anything but plain tasks that complete. It is defined at first use, since defining it costs
-- more than a plain exchange does. What the plain path needs too is included first, outside the function.
--@use scripts/base fan-out/on-demand queues/queue retention/finished
local defined
-- Whether this call has come here. Only then can it have made tasks ready, or left hand-offs.
local tookSlowPath = false

local function slowPath()
  if defined then return defined end
  --@use claim/screen claim/settle hand-offs/post leases/lease limits/key-gate limits/keys limits/limiter queues/delayed
  --@use queues/ready shared-limits/gate stock/take-turns tasks/enter

  -- Makes ready what has become due. Returns when the next delayed task is due, and when the next key wakes.
  local function advance(promotes)
    if promotes then promoteDue(); wakeRestedKeys() end
    settleKeys()
    flushReady()
    return nextDelayed(), lowestScore(Key.keyTimers)
  end

  local limiter = queueLimiter()
  local rate = limiter and {
    room = function() return limiterRoom(limiter) end,
    charge = function(count) chargeLimiter(limiter, count) end,
  }
  tookSlowPath = true
  defined = { settleOne = settleOne, screen = screen, screenPrefetch = screenPrefetch, readExtras = readExtras,
    mergeCandidates = mergeCandidates, renewLease = renewLease, advance = advance, rate = rate, ready = ready,
    handOffs = handOffs, openLines = openLines, closeLines = closeLines }
  return defined
end
