#!lua
-- Makes task args.taskId from schedule args.id, outside its slots. A repeat within args.remember makes no other.
-- Returns 'done', 'not-found' or 'damaged'.
--@use scripts/base schedules/position schedules/run schedules/schedule
local receiptKey = Key.scheduleReceipt .. args.taskId
if call('EXISTS', receiptKey) == 1 then return reply('done') end
local schedule = readSchedule(args.id, RUN_FIELDS)
if not schedule.revision then return reply('not-found') end
if not canMakeTasks(schedule) then return reply('damaged') end

makeTask(args.id, schedule, args.taskId, now)
call('HSET', Key.schedule .. args.id, 'revision', nextRevision(schedule))
-- The list of a series that has ended goes when its record does.
local timeLeft = call('PTTL', Key.schedule .. args.id)
if timeLeft > 0 then call('PEXPIRE', Key.scheduleTasks .. args.id, integer(timeLeft)) end
call('SET', receiptKey, 'done', 'PX', args.remember)
return reply('done')
