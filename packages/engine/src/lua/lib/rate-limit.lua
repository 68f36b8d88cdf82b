-- The queue-wide rate limit: a counter that expires with its window.
--@use queue
local limiterKey = base .. 'limiter'

-- How many more may start in this window and, if none, the milliseconds until the next.
local function rateRoom()
  if not queue.rateMax then return math.huge end
  local room = queue.rateMax - (tonumber(call('GET', limiterKey)) or 0)
  if room > 0 then return room end
  local left = call('PTTL', limiterKey)
  if left > 0 then return 0, left end
  call('DEL', limiterKey)
  return queue.rateMax
end

local function chargeRate(count)
  if not queue.rateMax or count == 0 then return end
  if call('INCRBY', limiterKey, integer(count)) == count then call('PEXPIRE', limiterKey, integer(queue.rateWindow)) end
end

-- For a claim that did not start its task.
local function refundRate()
  if queue.rateMax and (tonumber(call('GET', limiterKey)) or 0) > 1 then
    call('DECR', limiterKey)
  elseif queue.rateMax then
    call('DEL', limiterKey)
  end
end
