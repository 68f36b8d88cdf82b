#!lua flags=no-writes
-- Whether a shard still has task args.id, its outcome or its feed.
--@use scripts/base tasks/is-known
return reply(isKnown(args.id))
