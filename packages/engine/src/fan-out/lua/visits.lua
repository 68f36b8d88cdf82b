--@provides restOfBook endVisits
-- `fan-outs` has every fan-out with a book in this shard, by when that is next to be tended.
--@use scripts/base

-- How long a book is left alone if no child ends. It grows while nothing changes, and with the number of fan-outs, which
-- bounds the work of a shard that has many.
local function restOfBook(changedAt, isUnderWay)
  local least = math.max(1000, 10 * call('ZCARD', Key.fanOuts))
  local most = isUnderWay and math.max(4000, least) or math.max(600000, 10 * least)
  return math.floor(math.max(least, math.min((now - changedAt) / 4, most)))
end

local function endVisits(id)
  call('ZREM', Key.fanOuts, id)
  if call('EXISTS', Key.fanOuts) == 0 then call('HDEL', Key.meta, 'drover.fanOuts') end
end
