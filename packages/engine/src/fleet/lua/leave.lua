#!lua flags=allow-oom
-- Removes the record of node args.id, which has stopped.
--@use scripts/base
call('ZREM', Key.heartbeats, args.id)
call('HDEL', Key.nodes, args.id)
return reply(true)
