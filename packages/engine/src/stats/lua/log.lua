--@provides logRows logFailures
-- Adds to a shard's history. A row is { name, minute, { index, count, … } }.
--@use scripts/base stats/fold
local FOLD_AT = 200
-- By then every page of a name has expired.
local NAME_LIFE = Shared.HOURS_LIFE + 86400000

local function hasRoomForName()
  if call('ZCARD', Key.statsNames) < Shared.MAX_STATS_NAMES then return true end
  if lowestScore(Key.statsNames) > now - NAME_LIFE then return false end
  call('ZREMRANGEBYRANK', Key.statsNames, '0', '0')
  return call('ZCARD', Key.statsNames) < Shared.MAX_STATS_NAMES
end

local function logRows(rows)
  local packed = {}
  for index, row in ipairs(rows) do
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
end

-- Counts a task of each of these names as having failed just now.
local function logFailures(names)
  local rows = {}
  for index, name in ipairs(names) do rows[index] = { name, now - now % 60000, { Shared.STATS_FAILED, 1 } } end
  if rows[1] then logRows(rows) end
end
