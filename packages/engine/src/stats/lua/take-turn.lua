#!lua flags=allow-oom
-- Gives one node in each args.period the turn to look at the queues that it does not serve.
-- Returns the registry's entries to that node, and none to the others.
--@use scripts/base
return reply(call('SET', Key.backlogTurn, '1', 'NX', 'PX', integer(args.period)) and call('HVALS', Key.queues) or {})
