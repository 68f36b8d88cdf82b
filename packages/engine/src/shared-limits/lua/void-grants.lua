#!lua flags=allow-oom
-- Makes a shard refuse the permits that the limit args.limit issued up to the time args.upTo, on its own clock.
--@use scripts/base
local key = Key.voidGrants .. args.limit
call('SET', key, integer(math.max(args.upTo, tonumber(call('GET', key)) or 0)), 'PX', Text.LONGEST_GRANT)
return reply(true)
