#!lua flags=no-writes
-- Returns { now, records = { id, record, … }, deadlines = { id, time, … }, limits = { field, value, … } }.
--@use scripts/base
return reply({ now = now, records = call('HGETALL', Key.nodes),
  deadlines = call('ZRANGE', Key.heartbeats, '0', '-1', 'WITHSCORES'), limits = call('HGETALL', Key.nodeLimits) })
