#!lua flags=no-writes
-- Returns { now, records = { id, record, … }, deadlines = { id, time, … }, limits = { field, value, … } }.
--@use scripts/base
return reply({ now = now, records = call('HGETALL', base .. 'nodes'),
  deadlines = call('ZRANGE', base .. 'heartbeats', '0', '-1', 'WITHSCORES'), limits = call('HGETALL', base .. 'node-limits') })
