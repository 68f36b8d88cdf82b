#!lua flags=no-writes
-- Whether a shard holds no task in any state, and no schedule.
--@use scripts/base
return reply(call('EXISTS', base .. 'prioritized', base .. 'wait', base .. 'paused', base .. 'delayed',
  base .. 'active', base .. 'waiting-children', base .. 'completed', base .. 'failed', own .. 'schedules') == 0)
