#!lua flags=allow-oom
-- Tells schedule args.id that its task args.taskId is about to be copied to shard number args.to.
-- Returns false if the task has been cancelled, and so must stay.
--@use scripts/base
if call('HEXISTS', base .. args.taskId, 'd.cancel') == 1 then return reply(false) end
local timeLeft = call('PTTL', Key.schedule .. args.id)
if timeLeft == -2 then return reply(true) end
call('ZADD', Key.scheduleMoved .. args.id, args.to, args.taskId)
if timeLeft > 0 then call('PEXPIRE', Key.scheduleMoved .. args.id, integer(timeLeft)) end
return reply(true)
