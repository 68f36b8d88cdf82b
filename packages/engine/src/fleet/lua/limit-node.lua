#!lua flags=allow-oom
-- Sets an operator's concurrency for the process args.id or, without one, for every node named args.name, now and later.
-- Without args.concurrency it is cleared. The processes args.nodes lose any limit of their own, and are asked to look.
--@use scripts/base fleet/notify
for _, field in ipairs(call('HGETALL', Key.nodeLimits)) do
  local id = string.match(field, '^id:(.*)')
  if id and not call('ZSCORE', Key.heartbeats, id) then call('HDEL', Key.nodeLimits, field) end
end
-- A worker of the first release would take over the limit of a departed process that is listed here.
call('DEL', Key.nodeLimitsOf .. args.name)

for _, id in ipairs(args.nodes) do
  call('HDEL', Key.nodeLimits, 'id:' .. id)
  notify(id, { type = 'limit' })
end
local field = args.id and 'id:' .. args.id or 'name:' .. args.name
if args.concurrency then
  call('HSET', Key.nodeLimits, field, integer(args.concurrency))
else
  call('HDEL', Key.nodeLimits, field)
end
return reply(true)
