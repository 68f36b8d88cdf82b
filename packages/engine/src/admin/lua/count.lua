#!lua flags=no-writes
-- A shard's figures, from sizes and score ranges alone.
-- Returns { counts = by state, totals = { completed, failed }, paused, heldUntil, bullmqEvents, concurrency, rateLimit }.
--@use scripts/base queues/counts queues/queue

local totals = call('HMGET', Key.totals, 'completed', 'failed')

return reply({
  counts = countStates(),
  totals = { completed = tonumber(totals[1]) or 0, failed = tonumber(totals[2]) or 0 },
  paused = queue.paused ~= false,
  heldUntil = queue.heldUntil or nil,
  bullmqEvents = queue.hasEvents,
  concurrency = queue.concurrency,
  rateLimit = queue.rateMax and { max = queue.rateMax, per = queue.rateWindow },
})
