#!lua flags=no-writes
-- Whether a shard still has task args.id, or its outcome.
--@use results/outcomes
return reply(call('EXISTS', base .. args.id, own .. 'outcome:' .. args.id) > 0 or findOutcome(args.id) ~= nil)
