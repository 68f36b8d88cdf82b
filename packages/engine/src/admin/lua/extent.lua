#!lua flags=no-writes
-- How far a structure reaches now: the highest score of the sorted set args.key, as text, or without a key how many of
-- other clients' jobs are listed.
--@use scripts/base
if args.key then return reply(call('ZRANGE', args.key, '-1', '-1', 'WITHSCORES')[2] or '-1') end
return reply(integer(call('LLEN', Key.wait) + call('LLEN', Key.paused)))
