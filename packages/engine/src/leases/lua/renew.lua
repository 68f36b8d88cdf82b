#!lua flags=allow-oom
-- Extends leases by args.lease milliseconds. args.leases is a list of { id, token, started }, and args.unread one of
-- { receipt, token, sequence }, for calls of exchange.lua whose replies have not been read yet.
-- Returns for each lease 'lost', 'cancel' (a cancellation is pending), 'message' (its inbox is not empty) or 'held'.
--@use leases/lease
local statuses = {}
for index, lease in ipairs(args.leases) do
  if renewLease(lease[1], lease[2], lease[3]) then
    local fields = call('HMGET', base .. lease[1], 'd.cancel', 'd.unread')
    statuses[index] = fields[1] and 'cancel' or (tonumber(fields[2]) or 0) > 0 and 'message' or 'held'
  else
    statuses[index] = 'lost'
  end
end

for _, unread in ipairs(args.unread or {}) do
  local packed = call('GET', unread[1])
  local receipt = packed and cmsgpack.unpack(packed)
  if receipt and receipt[1] == unread[3] then
    for index, id in ipairs(receipt[3]) do renewLease(id, unread[2], receipt[4][index]) end
  end
end
return reply(statuses)
