--@provides pushDelayed flushDelayed nextDelayed takeDue
-- Tasks that are due later: BullMQ's `delayed` set.
--@use scripts/base queues/delay-score queues/queue
local delayed = { scored = {}, lastScores = {}, needsMarker = false }

local function pushDelayed(id, due)
  local first, last = due * Shared.DELAY_SPAN, lastScoreAt(due)
  local previous = delayed.lastScores[due] or tonumber(
    call('ZRANGE', Key.delayed, integer(last), integer(first), 'BYSCORE', 'REV', 'LIMIT', '0', '1', 'WITHSCORES')[2])
  local score = previous and math.min(previous + 1, last) or first
  local count = #delayed.scored
  delayed.scored[count + 1], delayed.scored[count + 2] = integer(score), id
  delayed.lastScores[due], delayed.needsMarker = score, true
  emit('delayed', 'jobId', id, 'delay', integer(due))
end

local function flushDelayed()
  if delayed.scored[1] then callMany('ZADD', Key.delayed, delayed.scored); delayed.scored = {} end
end

-- When the first is due, with its counter as the fraction; nil if there is none.
local function nextDelayed()
  flushDelayed()
  local score = lowestScore(Key.delayed)
  return score and score / Shared.DELAY_SPAN
end

-- Removes and returns those that are due, earliest first.
local function takeDue(limit)
  flushDelayed()
  local ids = call('ZRANGE', Key.delayed, '0', integer(lastScoreAt(now)), 'BYSCORE', 'LIMIT', '0', integer(limit))
  if ids[1] then call('ZREMRANGEBYRANK', Key.delayed, '0', integer(#ids - 1)) end
  return ids
end

flushers[#flushers + 1] = function()
  -- A blocked worker pops this marker, and learns when to look again.
  local due = delayed.needsMarker and nextDelayed()
  if due then call('ZADD', Key.marker, due, '1') end
  flushDelayed()
end
