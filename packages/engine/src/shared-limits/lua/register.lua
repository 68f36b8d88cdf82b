#!lua flags=allow-oom
-- Lists the shared limit args.name with the fleet. A worker must be able to start when Redis is full.
--@use scripts/base
call('ZADD', Key.sharedLimits, '0', args.name)
return reply(true)
