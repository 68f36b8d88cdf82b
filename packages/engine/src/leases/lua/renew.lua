#!lua flags=allow-oom
-- Extends leases by args.lease milliseconds. args.leases is a list of { id, token, started }, and args.unread one of
-- { receipt, token, sequence }, for calls of exchange.lua whose replies have not been read yet.
-- Returns for each lease 'lost', 'cancel' (a cancellation is pending), 'message' (its inbox is not empty) or 'held'.
--@use scripts/base leases/lease
local statuses = {}
for index, lease in ipairs(args.leases) do
  local id, token, started = unpack(lease)
  if renewLease(id, token, started) then
    local cancel, unread = unpack(call('HMGET', base .. id, 'd.cancel', 'd.unread'))
    statuses[index] = cancel and 'cancel' or (tonumber(unread) or 0) > 0 and 'message' or 'held'
  else
    statuses[index] = 'lost'
  end
end

for _, unread in ipairs(args.unread or {}) do
  local receiptKey, token, sequence = unpack(unread)
  local packed = call('GET', receiptKey)
  local receipt = packed and cmsgpack.unpack(packed)
  if receipt and receipt[ExchangeReceipt.sequence] == sequence then
    -- What was prefetched is let go.
    for index = 1, receipt[ExchangeReceipt.placed] do
      local id = receipt[ExchangeReceipt.leased][index]
      renewLease(id, token, receipt[ExchangeReceipt.starts][id] or 1)
    end
  end
end
return reply(statuses)
