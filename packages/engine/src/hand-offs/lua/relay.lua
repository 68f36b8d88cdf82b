#!lua flags=allow-oom
-- Deletes the hand-offs args.done, and lends out up to args.count more for args.lease milliseconds.
--
-- args.digests   if given, the SHA-1 of each of args.done. One that now has another content stays
-- args.left      { score, number, … } of those that need a secret which the caller lacks. A score below 0 names a secret
-- args.secrets   the scores of the caller's own secrets
-- Returns { entries = { number, json, … }, fanOuts = the ids of as many whose books are due, which it lends out too }.
--@use scripts/base
for at = args.digests and #args.done or 0, 1, -1 do
  local json = call('HGET', Key.handOffItems, args.done[at])
  if json and redis.sha1hex(json) ~= args.digests[at] then table.remove(args.done, at) end
end
callMany('ZREM', Key.handOffs, args.done)
callMany('HDEL', Key.handOffItems, args.done)
if args.left[1] then call('ZADD', Key.handOffs, 'XX', unpack(args.left)) end

local entries, bytes = {}, 0
local function lend(least, most)
  for _, number in ipairs(call('ZRANGE', Key.handOffs, least, most, 'BYSCORE', 'LIMIT', '0', integer(args.count - #entries / 2))) do
    if bytes > Shared.MAX_CALL_BYTES then break end
    call('ZADD', Key.handOffs, integer(now + args.lease), number)
    entries[#entries + 1] = number
    entries[#entries + 1] = call('HGET', Key.handOffItems, number) or '{}'
    bytes = bytes + #entries[#entries]
  end
end
lend('0', nowText)
for _, score in ipairs(args.secrets) do lend(score, score) end

local fanOuts = call('ZRANGE', Key.fanOuts, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', integer(args.count))
for _, id in ipairs(fanOuts) do call('ZADD', Key.fanOuts, integer(now + args.lease), id) end
return reply({ entries = entries, fanOuts = fanOuts })
