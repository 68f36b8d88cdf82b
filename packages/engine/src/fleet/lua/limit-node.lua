#!lua flags=allow-oom
-- Sets an operator's concurrency for the process args.id or, without one, for every node named args.name, now and later.
-- Without args.concurrency it is cleared. The processes args.nodes lose any limit of their own, and are asked to look.
--@use hand-offs/post
local limitsKey = base .. 'node-limits'

for _, field in ipairs(call('HGETALL', limitsKey)) do
  local id = string.match(field, '^id:(.*)')
  if id and not call('ZSCORE', base .. 'heartbeats', id) then call('HDEL', limitsKey, field) end
end
-- A worker of the first release would take over the limit of a departed process that is listed here.
call('DEL', base .. 'node-limits-of:' .. args.name)

for _, id in ipairs(args.nodes) do
  call('HDEL', limitsKey, 'id:' .. id)
  notify(id, { type = 'limit' })
end
local field = args.id and 'id:' .. args.id or 'name:' .. args.name
if args.concurrency then call('HSET', limitsKey, field, integer(args.concurrency)) else call('HDEL', limitsKey, field) end
return reply(true)
