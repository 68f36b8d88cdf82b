--@provides readRate
-- A rate limit as it stands, for scripts that only read.
--@use scripts/base limits/start-log

-- { max, per, room, nextAt = when there is room again, if there is none }. A limiter may lack its `counter`, and may
-- have `reserved` starts that are not in its log yet.
local function readRate(limiter)
  local limit = { max = limiter.max - (limiter.reserved or 0), per = limiter.per }
  local room = logRoom(limiter.log, limit)
  local nextAt = room == 0 and logOpensAt(limiter.log, limit) or nil
  local windowLeft = limiter.counter and call('PTTL', limiter.counter) or 0
  if windowLeft > 0 then
    local inWindow = math.max(0, limiter.max - (tonumber(call('GET', limiter.counter)) or 0))
    if inWindow == 0 then nextAt = math.max(nextAt or 0, now + windowLeft) end
    room = math.min(room, inWindow)
  end
  return { max = limiter.max, per = limiter.per, room = room, nextAt = nextAt }
end
