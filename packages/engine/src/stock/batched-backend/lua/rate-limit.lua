-- The queue-wide rate limit as a stock worker keeps it, for batchedBackend. Drover's workers go by pace.lua.
--@use queues/queue
--@use limits/window

local function rateRoom()
  if not queue.rateMax then return math.huge end
  return windowRoom(base .. 'limiter', { max = queue.rateMax })
end

local function chargeRate(count)
  if queue.rateMax then chargeWindow(base .. 'limiter', { per = queue.rateWindow }, count) end
end
