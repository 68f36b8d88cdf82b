#!lua flags=no-writes
-- Whether a shard still has task args.id, or the outcome that `keepResult` kept of it.
--@use base
return reply(call('EXISTS', base .. args.id, own .. 'outcome:' .. args.id) > 0)
