#!lua flags=allow-oom
-- Removes the record of node args.id, which has stopped. An operator's limit for it stays, for its successor.
--@use base
call('ZREM', base .. 'heartbeats', args.id)
call('HDEL', base .. 'nodes', args.id)
return reply(true)
