--@provides windowRoom chargeWindow refundWindow
-- BullMQ's kind of rate limit { max, per }: a counter that expires with its fixed window.
--@use scripts/base

-- How many more may start in this window and, if none, the milliseconds until the next.
local function windowRoom(counter, limit)
  local room = limit.max - (tonumber(call('GET', counter)) or 0)
  if room > 0 then return room end
  local left = call('PTTL', counter)
  if left > 0 then return 0, left end
  call('DEL', counter)
  return limit.max
end

local function chargeWindow(counter, limit, count)
  if call('INCRBY', counter, integer(count)) == count then call('PEXPIRE', counter, integer(limit.per)) end
end

local function refundWindow(counter)
  call((tonumber(call('GET', counter)) or 0) > 1 and 'DECR' or 'DEL', counter)
end
