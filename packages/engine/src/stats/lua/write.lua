#!lua flags=allow-oom
-- Adds args.rows, each { name, minute, { index, count, … } }, to the history of a queue, whose first shard this is.
-- Node args.node numbers its calls with args.sequence, and one that has been made before changes nothing.
--@use scripts/base stats/fold
local FOLD_AT = 200
-- By then every page of a name has expired.
local NAME_LIFE = Shared.HOURS_LIFE + 86400000

local receipt = Key.statsReceipt .. args.node
if (tonumber(call('GET', receipt)) or 0) >= args.sequence then return reply(false) end
-- The queue has been deleted.
if call('EXISTS', Key.meta) == 0 then return reply(false) end
call('SET', receipt, integer(args.sequence), 'PX', Text.STATS_RECEIPT_LIFE)

local function hasRoomForName()
  if call('ZCARD', Key.statsNames) < Shared.MAX_STATS_NAMES then return true end
  if lowestScore(Key.statsNames) > now - NAME_LIFE then return false end
  call('ZREMRANGEBYRANK', Key.statsNames, '0', '0')
  return call('ZCARD', Key.statsNames) < Shared.MAX_STATS_NAMES
end

local packed = {}
for index, row in ipairs(args.rows) do
  local lastSeen = tonumber(call('ZSCORE', Key.statsNames, row[1]))
  if not (lastSeen or hasRoomForName()) then row[1] = Shared.OTHER_TASKS end
  if not lastSeen or lastSeen < row[2] then call('ZADD', Key.statsNames, 'GT', integer(row[2]), row[1]) end
  packed[index] = cmsgpack.pack(row)
end
call('PEXPIRE', Key.statsNames, integer(NAME_LIFE))

local length = call('RPUSH', Key.statsLog, unpack(packed))
if length == #packed then call('PEXPIRE', Key.statsLog, Text.HOURS_LIFE) end
local oldestMinute = cmsgpack.unpack(call('LRANGE', Key.statsLog, '0', '0')[1])[2]
if length >= FOLD_AT or oldestMinute + 60000 <= now then foldLog() end
return reply(true)
