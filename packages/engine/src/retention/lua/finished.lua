--@provides ended countEnd record announceResult hasPolicy dropSurplus flushEnded
-- Finished tasks: BullMQ's `completed` and `failed` sets, their trimming by count, and the totals.
--@use scripts/base queues/queue retention/remove
local ended = { completed = {}, failed = {}, discarded = {}, totals = {}, droppedFailed = 0 }

local function countEnd(state)
  ended.totals[state] = (ended.totals[state] or 0) + 1
end

-- Returns whether the task is kept. A `pinned` one is, and for good. `startedAt` corrects the time of its claim.
local function record(id, state, result, attempts, discard, pinned, startedAt)
  local set = state == 'completed' and 'completed' or 'failed'
  if (discard or queue.keep[set] == 0) and not pinned then
    ended.discarded[#ended.discarded + 1] = id
    if state == 'failed' then ended.droppedFailed = ended.droppedFailed + 1 end
    return false
  end
  if startedAt and result == '' then
    call('HSET', base .. id, 'finishedOn', nowText, 'atm', attempts, 'processedOn', startedAt)
  elseif startedAt then
    call('HSET', base .. id, 'finishedOn', nowText, 'atm', attempts, 'processedOn', startedAt, 'returnvalue', result)
  elseif result and result ~= '' then
    call('HSET', base .. id, 'finishedOn', nowText, 'atm', attempts, 'returnvalue', result)
  elseif attempts then
    call('HSET', base .. id, 'finishedOn', nowText, 'atm', attempts)
  else
    call('HSET', base .. id, 'finishedOn', nowText)
  end
  local scored = ended[set]
  local count = #scored
  scored[count + 1], scored[count + 2] = pinned and integer(Shared.PINNED + now) or nowText, id
  return true
end

-- A job's result goes whole, since BullMQ's waitUntilFinished() takes it from the event.
local function announceResult(id, result)
  local isLeftOut = result == '' or #result > Shared.MAX_TEXT_IN_EVENT and isOurs(id)
  emit('completed', 'jobId', id, 'returnvalue', isLeftOut and 'null' or result, 'prev', 'active')
end

-- Whether keep.lua has a policy for the set.
-- It was written for one count, and is void if an older client has written another.
local function hasPolicy(set)
  return tonumber(call('HGET', Key.kept, 'count:' .. set)) == (queue.keep[set] or false)
end

-- By set: removes that many. tasks/conclude adds the one for `failed`, so that a plain completion does not pay for it.
local dropSurplus = { completed = dropOldestCompleted }

-- Writes the buffered ends and trims by count, unless that is left to keep.lua.
-- Returns how many failed tasks retention dropped.
local function flushEnded()
  if next(ended.totals) == nil and ended.droppedFailed == 0 then return 0 end
  deleteJobs(ended.discarded)
  for _, set in ipairs({ 'completed', 'failed' }) do
    if ended[set][1] then
      callMany('ZADD', base .. set, ended[set])
      -- A lowered limit is caught up with over several calls.
      local surplus = math.min(queue.keep[set] and surplusByCount(set, queue.keep[set]) or 0, #ended[set] / 2 + 100, 2000)
      if surplus > 0 and not hasPolicy(set) then dropSurplus[set](surplus) end
    end
  end
  local dropped = ended.droppedFailed
  if dropped > 0 then ended.totals.droppedFailed = dropped end
  for name, count in pairs(ended.totals) do call('HINCRBY', Key.totals, name, integer(count)) end
  ended = { completed = {}, failed = {}, discarded = {}, totals = {}, droppedFailed = 0 }
  return dropped
end

flushers[#flushers + 1] = flushEnded
