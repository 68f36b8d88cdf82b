#!lua flags=no-writes
-- Whether a shard still has task args.id, or its outcome.
--@use scripts/base results/outcomes
return reply(call('EXISTS', base .. args.id, Key.keptOutcome .. args.id) > 0 or findOutcome(args.id) ~= nil)
