-- The queue's settings, read once for the whole batch, and its event stream.
--@use scripts/base
local eventsKey, activeKey, markerKey = base .. 'events', base .. 'active', base .. 'marker'
local prioritizedKey, waitKey = base .. 'prioritized', base .. 'wait'
local PRIORITY_SPAN = 4294967296

-- A score in `prioritized`. `order` is the task's number in line.
local function readyScore(priority, order)
  return priority * PRIORITY_SPAN + order % PRIORITY_SPAN
end

local meta = call('HMGET', base .. 'meta', 'paused', 'concurrency', 'max', 'duration', 'opts.maxLenEvents',
  'drover.keepCompleted', 'drover.keepFailed', 'drover.lentIds')
local queue = {
  paused = meta[1],
  concurrency = tonumber(meta[2]),
  rateMax = tonumber(meta[3]),
  rateWindow = tonumber(meta[4]),
  maxEvents = meta[5],
  hasLentIds = meta[8],
  -- Counts, present once a worker or an operator has configured the queue.
  keep = { completed = tonumber(meta[6]), failed = tonumber(meta[7]) },
}

-- Whether it is a task of Drover's. Another client's job can have parents, children and more; ours cannot.
-- Our ids are UUIDs that end in the queue's tag. A job that was given one, as from newId, says `jobId` in its options,
-- which a task never does. `options` are read only on a queue where a claim has met such a job.
local function isOurs(id, options)
  if #id ~= 36 or string.sub(id, 29) ~= queueTag then return false end
  if options == nil then options = queue.hasLentIds and redis.pcall('HMGET', base .. id, 'opts')[1] end
  return not (options and string.find(options, '"jobId":', 1, true))
end

local isTrimmed = false

-- The first event of a call trims the stream for all of them.
local function emit(event, ...)
  if isTrimmed then return call('XADD', eventsKey, '*', 'event', event, ...) end
  isTrimmed = true
  if not queue.maxEvents then call('HSET', base .. 'meta', 'opts.maxLenEvents', '10000') end
  -- Trimming to nothing would take this event too, before anyone has heard it.
  if queue.maxEvents == '0' then return call('XADD', eventsKey, 'MAXLEN', '1', '*', 'event', event, ...) end
  return call('XADD', eventsKey, 'MAXLEN', '~', queue.maxEvents or '10000', '*', 'event', event, ...)
end

-- How many more tasks may be running, going by the pause and the queue-wide concurrency.
local function concurrencyRoom()
  if queue.paused then return 0 end
  return queue.concurrency and math.max(0, queue.concurrency - call('LLEN', activeKey)) or math.huge
end

local function wakeWorker()
  call('ZADD', markerKey, '0', '0')
end
