#!lua flags=allow-oom
-- Tells schedule args.id that its task args.taskId is about to be copied to shard number args.to.
-- Returns false if the task has been cancelled, and so must stay.
--@use schedules/schedule
if call('HEXISTS', base .. args.taskId, 'd.cancel') == 1 then return reply(false) end
local timeLeft = call('PTTL', scheduleKey(args.id))
if timeLeft == -2 then return reply(true) end
call('ZADD', movedKey(args.id), args.to, args.taskId)
if timeLeft > 0 then call('PEXPIRE', movedKey(args.id), integer(timeLeft)) end
return reply(true)
