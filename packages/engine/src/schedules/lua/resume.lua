#!lua flags=allow-oom
-- Resumes schedule args.id at args.slot, or ends it if that is nil. Returns false if it is no longer at args.revision.
--@use scripts/base schedules/position schedules/schedule
local id, slot = args.id, args.slot
local schedule = readSchedule(id, { 'revision', 'label', 'declared', 'endedAt' })
if schedule.revision ~= args.revision then return reply(false) end

call('HDEL', Key.schedule .. id, 'paused')
call('HSET', Key.schedule .. id, 'revision', nextRevision(schedule))
if not schedule.endedAt then
  moveTo(id, schedule, slot and { slot = slot, dueAt = slot, owedUntil = 0 })
  wakeLeaderIfFirst(id)
end
return reply(true)
