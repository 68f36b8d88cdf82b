#!lua flags=no-writes
-- Counts a shard's schedules without reading any. One is overdue if it was due more than args.overdueAfter ago.
-- Returns { total, overdue, damaged, lateness = how long ago the first was due, or 0 }.
--@use scripts/base schedules/schedule
return reply({
  total = call('ZCARD', Key.schedulesDue),
  overdue = call('ZCOUNT', Key.schedulesDue, '-inf', '(' .. integer(now - args.overdueAfter)),
  damaged = call('HLEN', Key.scheduleErrors),
  lateness = math.max(0, now - (nextDueAt() or now)),
})
