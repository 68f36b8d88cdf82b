#!lua flags=allow-oom
-- Changes an operator's values for the key args.key: those in args.set are set, and the names in args.clear given back.
--@use scripts/base limits/key-holds limits/keys limits/limiter limits/recall

local override = decodeJson(call('HGET', Key.keyOverrides, args.key)) or {}
for name, value in pairs(args.set) do override[name] = value end
for _, name in ipairs(args.clear) do override[name] = nil end
if next(override) then
  call('HSET', Key.keyOverrides, args.key, cjson.encode(override))
else
  call('HDEL', Key.keyOverrides, args.key)
end

-- A rest was worked out from the old rate limit. The gate sets another if it is still called for.
local limits = limitsOf(args.key)
if limits.rateLimit then refitLimiter(keyLimiter(args.key)) end
if not keyHeldUntil(args.key) then call('ZREM', Key.keyTimers, args.key) end

-- What the old limit let through, and has not started, goes back in line.
recallAdmitted(args.key, limits.paused and 0 or limits.concurrency)
markKey(args.key)
return reply(true)
