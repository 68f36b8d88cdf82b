#!lua flags=allow-oom
-- Sets an operator's concurrency for node args.id or, without one, for every node named args.name, now and later.
-- Without args.concurrency it is cleared. The nodes args.tell are asked to look.
--@use outbox
local limitsKey, heirloomsKey = base .. 'node-limits', base .. 'node-limits-of:' .. args.name
local field = args.id and 'id:' .. args.id or 'name:' .. args.name

if not args.id then
  for _, id in ipairs(call('SMEMBERS', heirloomsKey)) do call('HDEL', limitsKey, 'id:' .. id) end
  call('DEL', heirloomsKey)
else
  call(args.concurrency and 'SADD' or 'SREM', heirloomsKey, args.id)
end
if args.concurrency then call('HSET', limitsKey, field, integer(args.concurrency)) else call('HDEL', limitsKey, field) end
for _, id in ipairs(args.tell) do notify(id, { type = 'limit' }) end
return reply(true)
