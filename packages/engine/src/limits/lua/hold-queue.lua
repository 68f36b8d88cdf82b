#!lua flags=allow-oom
-- Holds a shard for args.duration milliseconds, unless it is held for longer. Without a duration, ends its hold.
--@use scripts/base fleet/notify queues/queue
-- What BullMQ's own rateLimit() writes to the counter. Any worker that has a rate limit obeys it.
local EXHAUSTED = '9007199254740991'

if not args.duration then
  call('HDEL', Key.meta, 'drover.heldUntil')
  -- A claim that is given back takes one off.
  local isOfHold = queue.heldUntil and (tonumber(call('GET', Key.limiter)) or 0) > EXHAUSTED / 2
  if isOfHold then call('DEL', Key.limiter) end
  if not queue.paused then wakeWorker() end
elseif now + args.duration > (queue.heldUntil or 0) then
  call('HSET', Key.meta, 'drover.heldUntil', integer(now + args.duration))
  -- A window that outlasts the hold must keep its count.
  if call('PTTL', Key.limiter) <= args.duration then call('SET', Key.limiter, EXHAUSTED, 'PX', integer(args.duration)) end
  recallPrefetched()
end
return reply(true)
