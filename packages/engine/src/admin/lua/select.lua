#!lua flags=allow-oom
-- Adds args.part, if given, to the list args.key, and keeps the list for args.keepFor more milliseconds.
-- Only with args.create does it begin one, and only for a user who may write. Returns whether the list exists.
-- args.index orders the lists by their last use and args.sizes has their bytes. The oldest go when the others are too large.
--@use scripts/base scripts/memory
local MOST, LEAST, OVERHEAD = 32 * 1024 * 1024, 256 * 1024, 512

if args.create then
  if redis.acl_check_cmd and not redis.acl_check_cmd('RPUSH', args.key, '') then return reply(false) end
elseif call('EXISTS', args.key) == 0 then
  return reply(false)
end

if args.part then call('RPUSH', args.key, args.part) end
local added = integer(#(args.part or '') + (args.create and OVERHEAD or 0))
local others = call('HINCRBY', args.sizes, 'total', added) - call('HINCRBY', args.sizes, args.key, added)

if others > LEAST then
  local maxmemory = readMemory()
  local limit = maxmemory == 0 and MOST or math.max(LEAST, math.min(MOST, maxmemory / 32))
  call('ZREM', args.index, args.key)
  while others > limit do
    local oldest = call('ZPOPMIN', args.index)[1]
    if not oldest then break end
    local size = tonumber(call('HGET', args.sizes, oldest)) or 0
    call('UNLINK', oldest)
    call('HDEL', args.sizes, oldest)
    call('HINCRBY', args.sizes, 'total', integer(-size))
    others = others - size
  end
end

call('ZADD', args.index, nowText, args.key)
for _, key in ipairs({ args.key, args.index, args.sizes }) do call('PEXPIRE', key, integer(args.keepFor)) end
return reply(true)
