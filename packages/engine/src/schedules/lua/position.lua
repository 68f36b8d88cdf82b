--@provides nextRevision moveTo wakeLeaderIfFirst
-- Moves a schedule on, or ends it.
--@use scripts/base fleet/notify schedules/schedule

-- Long enough for replicas that start late to find a short series over, and not begin it again.
local ENDED_KEPT = '86400000'

-- Any write changes the revision, so that a plan made before it is refused. Starting from the clock keeps a schedule
-- that was removed and made again from repeating its old numbers.
local function nextRevision(schedule)
  return integer(math.max((tonumber(schedule.revision) or 0) + 1, now))
end

-- `schedule` has at least `label`, `declared` and `paused`. `next` is { slot, dueAt, owedUntil }, or nil at the end.
local function moveTo(id, schedule, next)
  local key = Key.schedule .. id
  if next then
    call('HSET', key, 'slot', integer(next.slot), 'owedUntil', integer(next.owedUntil))
    return call('ZADD', Key.schedulesDue, schedule.paused and '+inf' or integer(next.dueAt), id)
  end
  call('HSET', key, 'endedAt', nowText)
  -- Workers would register a declared one anew at every start.
  if schedule.declared then return call('ZADD', Key.schedulesDue, '+inf', id) end
  call('ZREM', Key.schedulesDue, id)
  removeFromList(schedule.label)
  call('PEXPIRE', key, ENDED_KEPT)
  for _, companion in ipairs(companionsOf(id)) do call('PEXPIRE', companion, ENDED_KEPT) end
end

-- The leader sleeps until the first due time that it knows of.
local function wakeLeaderIfFirst(id)
  if call('ZRANGE', Key.schedulesDue, '0', '0')[1] == id then notify('scheduler', { type = 'schedule', shard = own }) end
end
