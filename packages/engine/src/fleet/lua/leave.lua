#!lua flags=allow-oom
-- Removes the record of node args.id, which has stopped.
--@use scripts/base
call('ZREM', base .. 'heartbeats', args.id)
call('HDEL', base .. 'nodes', args.id)
return reply(true)
