#!lua flags=no-writes
-- All that waits for a time in a shard, however much: only a test's queue has little enough.
-- Returns { delayed = { id, due, … }, expiring = { id, time, … }, hasHandOffs, hasFanOuts, hasKeyHolds, hasSchedules,
-- rests = { key, endsAt, waiting } for each used-up rate limit whose `per` is args.longWindow or more; a queue's has no key }.
--@use scripts/base limits/keys limits/limiter limits/start-log queues/delay-score
local delayed = {}
local scored = call('ZRANGE', Key.delayed, '(' .. integer(lastScoreAt(now)), '+inf', 'BYSCORE', 'WITHSCORES')
local hasOthers = call('EXISTS', Key.suspended, Key.unserved) > 0

local function isIn(index, id)
  return (tonumber(call('ZSCORE', index, id)) or 0) > now
end

for at = 1, #scored, 2 do
  local id = scored[at]
  if not (hasOthers and (isIn(Key.suspended, id) or isIn(Key.unserved, id))) then
    delayed[#delayed + 1] = id
    delayed[#delayed + 1] = integer(dueOfScore(tonumber(scored[at + 1])))
  end
end

local rests = {}
local limiter = queueLimiter()
local wait = limiter and limiter.per >= args.longWindow and select(2, logRoom(limiter.log, limiter))
if wait then rests[1] = { endsAt = now + wait } end
local timers = call('ZRANGE', Key.keyTimers, '(' .. nowText, '+inf', 'BYSCORE', 'WITHSCORES')
for at = 1, #timers, 2 do
  local key = timers[at]
  local limits = limitsOf(key)
  local limit = not limits.paused and limits.rateLimit
  if limit and limit.per >= args.longWindow and not call('ZSCORE', Key.keyHolds, key) then
    rests[#rests + 1] = { key = key, endsAt = tonumber(timers[at + 1]), waiting = call('ZCARD', Key.held .. key) }
  end
end

return reply({
  rests = rests,
  delayed = delayed,
  expiring = call('ZRANGE', Key.expiring, '0', '-1', 'WITHSCORES'),
  hasHandOffs = call('EXISTS', Key.handOffs) == 1,
  hasFanOuts = call('EXISTS', Key.fanOuts) == 1,
  hasKeyHolds = call('EXISTS', Key.keyHolds) == 1,
  hasSchedules = call('EXISTS', Key.schedulesDue) == 1,
})
