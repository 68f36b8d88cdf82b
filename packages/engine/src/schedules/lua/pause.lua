#!lua flags=allow-oom
-- Pauses schedule args.id. Returns whether it exists.
--@use schedules/position
local schedule = readSchedule(args.id, { 'revision' })
if not schedule.revision then return reply(false) end

call('HSET', scheduleKey(args.id), 'paused', '1', 'revision', nextRevision(schedule))
call('ZADD', dueKey, 'XX', '+inf', args.id)
return reply(true)
