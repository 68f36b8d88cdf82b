#!lua flags=no-writes
-- Whether a shard still has task args.id, its outcome or its feed.
--@use scripts/base results/outcomes
return reply(call('EXISTS', base .. args.id, Key.keptOutcome .. args.id, Key.feed .. args.id) > 0
  or findOutcome(args.id) ~= nil)
