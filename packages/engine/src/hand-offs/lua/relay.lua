#!lua flags=allow-oom
-- Deletes the outbox entries args.done, and lends out up to args.count more for args.lease milliseconds.
-- Returns { number, json, … }.
--@use scripts/base
local MAX_BYTES = 1000000
callMany('ZREM', own .. 'outbox', args.done)
callMany('HDEL', own .. 'outbox-items', args.done)

local entries, bytes = {}, 0
for _, number in ipairs(call('ZRANGE', own .. 'outbox', '-inf', nowText, 'BYSCORE', 'LIMIT', '0', integer(args.count))) do
  if bytes > MAX_BYTES then break end
  call('ZADD', own .. 'outbox', integer(now + args.lease), number)
  entries[#entries + 1] = number
  entries[#entries + 1] = call('HGET', own .. 'outbox-items', number) or '{}'
  bytes = bytes + #entries[#entries]
end
return reply(entries)
