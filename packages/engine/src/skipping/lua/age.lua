#!lua flags=allow-oom
-- Makes windows args.by milliseconds older: the keys args.timed, which end when they expire, and the start logs args.logs.
-- The keys that rest under a rate limit are looked at that much sooner. It is not safe to repeat.
--@use scripts/base

-- Returns whether it is still there.
local function shorten(key)
  local left = call('PTTL', key)
  if left < 0 then return false end
  if left <= args.by then call('DEL', key) else call('PEXPIRE', key, integer(left - args.by)) end
  return left > args.by
end

for _, key in ipairs(args.timed) do shorten(key) end

for _, key in ipairs(args.logs) do
  if shorten(key) then
    local entries = cmsgpack.unpack(call('GET', key))
    for at = 1, #entries, 3 do entries[at], entries[at + 1] = entries[at] - args.by, entries[at + 1] - args.by end
    call('SET', key, cmsgpack.pack(entries), 'KEEPTTL')
  end
end

local timers = call('ZRANGE', Key.keyTimers, '0', '-1', 'WITHSCORES')
for at = 1, #timers, 2 do
  if not call('ZSCORE', Key.keyHolds, timers[at]) then
    call('ZADD', Key.keyTimers, integer(timers[at + 1] - args.by), timers[at])
  end
end
return reply(true)
