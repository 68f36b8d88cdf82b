--@provides applyRemovalRule
-- A job's `removeOnComplete` or `removeOnFail` reaches the other jobs of its set, as in BullMQ, but not Drover's tasks.
--@use scripts/base queues/queue retention/failed retention/keep retention/remove

-- Returns whether there is more to do.
local function applyRemovalRule(set, rule)
  local jobs = call('ZCOUNT', base .. set, '-inf', '(' .. Text.PINNED) - call('ZCARD', Key.ours .. set)
  local surplus, tooOld = jobs - (rule.count or math.huge), now - (rule.age or math.huge)
  local cursor = cmsgpack.unpack(call('HGET', Key.kept, 'jobs:' .. set) or cmsgpack.pack({ from = 0, skip = 0 }))
  local step = rule.age and KEEP_STEP / 10 or math.min(KEEP_STEP, surplus + 20)
  if not rule.age and surplus <= 0 then return false end
  local found = call('ZRANGE', base .. set, integer(cursor.from), '(' .. Text.PINNED, 'BYSCORE',
    'LIMIT', integer(cursor.skip), integer(step), 'WITHSCORES')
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
  call('HSET', Key.kept, 'jobs:' .. set, cmsgpack.pack(cursor))
  if set == 'failed' then
    dropFailed(doomed)
  else
    callMany('ZREM', base .. set, doomed)
    deleteJobs(doomed)
  end
  return hasMore
end
