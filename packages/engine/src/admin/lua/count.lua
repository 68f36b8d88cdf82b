#!lua flags=no-writes
-- A shard's figures, from sizes and score ranges alone.
-- Returns { counts = by state, totals = { completed, failed }, paused, concurrency, rateLimit }.
--@use queues/queue

local function countAfterNow(index)
  return call('ZCOUNT', own .. index, '(' .. nowText, '+inf')
end

local later = call('ZCOUNT', base .. 'delayed', '(' .. integer(now * 4096 + 4095), '+inf')
local due = call('ZCARD', base .. 'delayed') - later
local retrying, unserved, suspended = countAfterNow('retrying'), countAfterNow('unserved'), countAfterNow('suspended')
-- A run that is suspended with no time to wake is parked, like the tasks that keys hold; the others are delayed.
local parkedRuns = call('ZCOUNT', own .. 'suspended', '+inf', '+inf')
local held = math.max(0, call('ZCARD', base .. 'waiting-children') - parkedRuns)
local cancelled, expired = call('ZCARD', own .. 'cancelled'), call('ZCARD', own .. 'expired')
local listed = call('LLEN', waitKey) + call('LLEN', base .. 'paused')
local totals = call('HMGET', own .. 'totals', 'completed', 'failed')

return reply({
  counts = {
    scheduled = math.max(0, later - retrying - unserved - (suspended - parkedRuns)),
    waiting = call('ZCARD', base .. 'prioritized') + listed + due + unserved + held,
    running = call('LLEN', activeKey),
    retrying = retrying,
    suspended = suspended,
    completed = call('ZCARD', base .. 'completed'),
    failed = math.max(0, call('ZCARD', base .. 'failed') - cancelled - expired),
    cancelled = cancelled,
    expired = expired,
  },
  totals = { completed = tonumber(totals[1]) or 0, failed = tonumber(totals[2]) or 0 },
  paused = queue.paused ~= false,
  concurrency = queue.concurrency,
  rateLimit = queue.rateMax and { max = queue.rateMax, per = queue.rateWindow },
})
