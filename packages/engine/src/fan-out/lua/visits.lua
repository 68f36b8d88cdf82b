--@provides restOfBook endVisits
-- `fan-outs` has every fan-out with a book in this shard, by when that is next to be tended.
--@use scripts/base

-- How long a book is left alone if no child ends. It doubles while nothing changes, and grows with the number of other books,
-- which bounds the work of a shard that has many.
local function restOfBook(changedAt, isUnderWay)
  local least = math.max(1000, 50 * call('ZCOUNT', Key.fanOuts, '-inf', integer(now + 5000)))
  local most = isUnderWay and 4000 or math.max(600000, 100 * call('ZCARD', Key.fanOuts))
  return math.max(least, math.min(now - changedAt, most))
end

local function endVisits(id)
  call('ZREM', Key.fanOuts, id)
  if call('EXISTS', Key.fanOuts) == 0 then call('HDEL', Key.meta, 'drover.fanOuts') end
end
