#!lua flags=allow-oom
-- Notes that the node which args.start (JSON) describes began args.uptime milliseconds ago, unless that is known.
--@use scripts/base
local MOST_KEPT = 1000

call('ZADD', Key.nodeStarts, 'NX', integer(now - args.uptime), args.start)
local expired = call('ZCOUNT', Key.nodeStarts, '-inf', integer(now - Shared.HOURS_LIFE))
local surplus = math.max(expired, call('ZCARD', Key.nodeStarts) - MOST_KEPT)
if surplus > 0 then call('ZREMRANGEBYRANK', Key.nodeStarts, '0', integer(surplus - 1)) end
call('PEXPIRE', Key.nodeStarts, Text.HOURS_LIFE)
return reply(true)
