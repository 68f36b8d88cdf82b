#!lua flags=allow-oom
-- Holds the key args.key for args.duration milliseconds, unless it is held for longer. Without a duration, ends its hold.
--@use scripts/base limits/key-holds limits/keys limits/recall queues/queue
local MAX_FORGOTTEN = 1000

if not args.duration then
  -- The gate sets another rest if the key's rate limit calls for one.
  if call('ZREM', Key.keyHolds, args.key) == 1 then call('ZREM', Key.keyTimers, args.key) end
  markKey(args.key)
  return reply(true)
end

local heldUntil = math.max(now + args.duration, keyHeldUntil(args.key) or 0)
callMany('ZREM', Key.keyHolds, call('ZRANGE', Key.keyHolds, '-inf', nowText, 'BYSCORE', 'LIMIT', 0, MAX_FORGOTTEN))
call('ZADD', Key.keyHolds, integer(heldUntil), args.key)
if call('PTTL', Key.keyHolds) < heldUntil - now then call('PEXPIRE', Key.keyHolds, integer(heldUntil - now)) end
-- A key that rests admits nothing, on a worker of any release.
restKey(args.key, heldUntil)
recallAdmitted(args.key, 0)
-- Whoever takes the marker learns when to look again.
wakeWorker()
return reply(true)
