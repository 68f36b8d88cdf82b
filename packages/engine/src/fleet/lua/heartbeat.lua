#!lua flags=allow-oom
-- Records that node args.id, named args.name, is alive for args.aliveFor milliseconds, with args.report (JSON).
-- args.catalog, if given, is { field, JSON, … } for the tasks that it serves.
-- Returns { known = whether the node was on record, concurrency = an operator's limit for it, if any,
-- encryption = the namespace's mark, if any }.
--@use scripts/base
local FORGET_AFTER = 15 * 60000

local known = call('ZADD', Key.heartbeats, integer(now + args.aliveFor), args.id) == 0
call('HSET', Key.nodes, args.id, nowText .. ' ' .. args.report)
if args.catalog then callMany('HSET', Key.catalog, args.catalog) end

local forgotten = call('ZRANGE', Key.heartbeats, '-inf', integer(now - FORGET_AFTER), 'BYSCORE', 'LIMIT', '0', '100')
callMany('ZREM', Key.heartbeats, forgotten)
callMany('HDEL', Key.nodes, forgotten)

local limits = call('HMGET', Key.nodeLimits, 'id:' .. args.id, 'name:' .. args.name)
return reply({ known = known, concurrency = tonumber(limits[1] or limits[2]),
  encryption = call('GET', Key.encryption) or nil })
