#!lua flags=no-writes
-- Whether a shard holds no task in any state, and no schedule.
--@use scripts/base
return reply(call('EXISTS', Key.prioritized, Key.wait, Key.paused, Key.delayed,
  Key.active, Key.parked, Key.completed, Key.failed, Key.schedulesDue) == 0)
