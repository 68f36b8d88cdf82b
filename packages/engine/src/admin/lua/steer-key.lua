#!lua flags=allow-oom
-- Changes an operator's values for the key args.key: those in args.set are set, and the names in args.clear given back.
--@use scripts/base limits/keys limits/limiter
local MAX_RECALLED = 1000
local admittedKey = Key.admitted .. args.key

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
call('ZREM', Key.keyTimers, args.key)

-- What the old limit let through, and has not started, goes back in line.
local surplus = call('ZCARD', admittedKey) - (limits.paused and 0 or limits.concurrency)
local latest = surplus > 0 and call('ZRANGE', admittedKey, 0, MAX_RECALLED - 1, 'REV', 'WITHSCORES') or {}
for at = 1, #latest, 2 do
  if surplus > 0 and call('ZREM', Key.prioritized, latest[at]) == 1 then
    demote(latest[at], args.key, tonumber(latest[at + 1]))
    surplus = surplus - 1
  end
end
markKey(args.key)
return reply(true)
