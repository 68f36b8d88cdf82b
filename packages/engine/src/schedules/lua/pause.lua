#!lua flags=allow-oom
-- Pauses schedule args.id. Returns whether it exists.
--@use scripts/base schedules/position schedules/schedule
local schedule = readSchedule(args.id, { 'revision' })
if not schedule.revision then return reply(false) end

call('HSET', Key.schedule .. args.id, 'paused', '1', 'revision', nextRevision(schedule))
call('ZADD', Key.schedulesDue, 'XX', '+inf', args.id)
return reply(true)
