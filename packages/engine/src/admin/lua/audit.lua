#!lua flags=allow-oom
-- Adds args.entry to the sorted set args.key, once however often it is sent, and drops the oldest beyond args.entries or
-- args.bytes. It takes the place of args.replaces, if that is there. A score is the time in milliseconds times 1,000, raised
-- until it is above that of every other entry in any section.
--@use scripts/base
if call('ZSCORE', args.key, args.entry) then return reply(true) end

local growth = #args.entry
local score = args.replaces and call('ZSCORE', args.key, args.replaces)
if score then
  call('ZREM', args.key, args.replaces)
  growth = growth - #args.replaces
else
  score = integer(math.max(now * 1000, (tonumber(call('HGET', Key.auditBook, 'last')) or 0) + 1))
  call('HSET', Key.auditBook, 'last', score)
  -- Someone may have deleted the section.
  if call('EXISTS', args.key) == 0 then call('HDEL', Key.auditBook, args.section) end
end
call('ZADD', args.key, score, args.entry)

local bytes = (tonumber(call('HGET', Key.auditBook, args.section)) or 0) + growth
local count = call('ZCARD', args.key)
while count > 1 and (count > args.entries or bytes > args.bytes) do
  bytes = bytes - #call('ZPOPMIN', args.key)[1]
  count = count - 1
end
call('HSET', Key.auditBook, args.section, integer(bytes))
return reply(true)
