--@provides countStates
-- How many of a shard's tasks are in each state, from sizes and score ranges alone.
--@use scripts/base queues/delay-score

local function countAfterNow(index)
  return call('ZCOUNT', index, '(' .. nowText, '+inf')
end

local function countStates()
  local later = call('ZCOUNT', Key.delayed, '(' .. integer(lastScoreAt(now)), '+inf')
  local due = call('ZCARD', Key.delayed) - later
  local retrying, unserved, suspended = countAfterNow(Key.retrying), countAfterNow(Key.unserved), countAfterNow(Key.suspended)
  -- A run that is suspended with no time to wake is parked, like the tasks that keys hold; the others are delayed.
  local parkedRuns = call('ZCOUNT', Key.suspended, '+inf', '+inf')
  local held = math.max(0, call('ZCARD', Key.parked) - parkedRuns)
  local cancelled, expired = call('ZCARD', Key.cancelled), call('ZCARD', Key.expired)
  local listed = call('LLEN', Key.wait) + call('LLEN', Key.paused)
  return {
    scheduled = math.max(0, later - retrying - unserved - (suspended - parkedRuns)),
    waiting = call('ZCARD', Key.prioritized) + listed + due + unserved + held,
    running = call('LLEN', Key.active),
    retrying = retrying,
    suspended = suspended,
    completed = call('ZCARD', Key.completed),
    failed = math.max(0, call('ZCARD', Key.failed) - cancelled - expired),
    cancelled = cancelled,
    expired = expired,
  }
end
