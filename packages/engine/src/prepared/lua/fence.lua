--@provides readFence raiseFence
-- Keeps a relay from sending rows that it read before another relay had sent, deleted and forgotten them.
-- `relay-fence:<outbox>` has a `mark` that rises at each forgetting, the relay that it is `by`, and in `before` the last
-- mark of any other. A relay may send only if it had heard of the last mark of the others before it read its rows.
--@use scripts/base
local FENCE_LIFE = '2592000000'

-- Returns the latest mark, and the latest of another relay than args.relay.
local function readFence()
  local mark, by, before = unpack(call('HMGET', Key.relayFence .. args.outbox, 'mark', 'by', 'before'))
  return tonumber(mark) or 0, tonumber(by == args.relay and before or mark) or 0
end

-- The clock keeps marks rising though the key may have expired.
local function raiseFence()
  local key, mark, ofOthers = Key.relayFence .. args.outbox, readFence()
  call('HSET', key, 'mark', integer(math.max(now, mark + 1)), 'by', args.relay, 'before', integer(ofOthers))
  call('PEXPIRE', key, FENCE_LIFE)
end
