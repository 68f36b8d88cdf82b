#!lua flags=allow-oom
-- Applies retention after a worker has ended some tasks, in one bounded step. Sending the same call again is harmless.
--
-- args.report   what it knows of its completed tasks: see Ended in trim.ts
-- args.rules    by set, { count, age }: the `removeOnComplete` or `removeOnFail` of another client's job that it ended
-- Returns { hasMore, reportAbove, droppedFailed }.
--@use retention/keep

-- A job's own rule reaches the other jobs of its set, as in BullMQ, but not Drover's tasks. Returns whether there is more to do.
local function applyRule(set, rule)
  local jobs = call('ZCOUNT', base .. set, '-inf', '(1e15') - call('ZCARD', own .. 'ours:' .. set)
  local surplus, tooOld = jobs - (rule.count or math.huge), now - (rule.age or math.huge)
  local cursor = cmsgpack.unpack(call('HGET', own .. 'kept', 'jobs:' .. set) or cmsgpack.pack({ from = 0, skip = 0 }))
  local step = rule.age and KEEP_STEP / 10 or math.min(KEEP_STEP, surplus + 20)
  if not rule.age and surplus <= 0 then return false end
  local found = call('ZRANGE', base .. set, integer(cursor.from), '(1e15', 'BYSCORE', 'LIMIT', integer(cursor.skip), integer(step), 'WITHSCORES')
  local doomed, hasMore = {}, #found == 2 * step
  for position = 1, #found, 2 do
    local id, score = found[position], tonumber(found[position + 1])
    if #doomed >= surplus and score > tooOld then hasMore = false; break end
    if isOurs(id) then
      cursor.from, cursor.skip = score, score == cursor.from and cursor.skip + 1 or 1
    else
      doomed[#doomed + 1] = id
    end
  end
  -- The cursor passes over Drover's tasks once. Within a millisecond their place can change.
  if not hasMore then cursor.skip = 0 end
  call('HSET', own .. 'kept', 'jobs:' .. set, cmsgpack.pack(cursor))
  if set == 'failed' then
    dropFailed(doomed)
  else
    callMany('ZREM', base .. set, doomed)
    deleteJobs(doomed)
  end
  return hasMore
end

local hasMore, reportAbove = false, nil
for _, set in ipairs({ 'completed', 'failed' }) do
  local isBehind, small = false, nil
  -- Without a policy, ending the tasks has trimmed their set.
  if hasPolicy(set) then isBehind, small = applyKeep(set, set == 'completed' and args.report or nil) end
  hasMore = isBehind or args.rules[set] and applyRule(set, args.rules[set]) or hasMore
  reportAbove = reportAbove or small or nil
end
return reply({ hasMore = hasMore, reportAbove = reportAbove, droppedFailed = flushEnded() })
