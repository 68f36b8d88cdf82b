--@provides putMessage announceMessage
-- A workflow run's inbox, from the senders' side.
--@use scripts/base fleet/notify tasks/enter

-- `key` is the digest of a signal's idempotency key, if it has one.
local function putMessage(job, message, key)
  if key and call('HSETNX', job, 's:' .. key, '') == 1 then call('HINCRBY', job, 'd.signalKeys', '1') end
  call('HSET', job, 'm:' .. integer(call('HINCRBY', job, 'd.received', '1')), message)
  call('HINCRBY', job, 'd.unread', '1')
end

-- `node` is the one that runs it, or ran it last.
local function announceMessage(id, node)
  if not resume(id) and node then notify(node, { type = 'message', shard = own, jobId = id }) end
end
