--@provides readyScore queue isOurs tellFollowers emit concurrencyRoom wakeWorker
-- The queue's settings, read once for the whole batch, and its event stream.
--@use scripts/base fleet/notify

-- A score in `prioritized`. `order` is the task's number in line.
local function readyScore(priority, order)
  return priority * Shared.PRIORITY_SPAN + order % Shared.PRIORITY_SPAN
end

local meta = call('HMGET', Key.meta, 'paused', 'concurrency', 'max', 'duration', 'opts.maxLenEvents',
  'drover.keepCompleted', 'drover.keepFailed', 'drover.lentIds', 'drover.noEvents', 'drover.largeRuns', 'drover.fanOuts',
  'drover.followed', 'drover.heldUntil', 'drover.encrypted')
local queue = {
  paused = meta[1],
  concurrency = tonumber(meta[2]),
  rateMax = tonumber(meta[3]),
  rateWindow = tonumber(meta[4]),
  maxEvents = meta[5],
  hasLentIds = meta[8],
  -- A producer's definition counts until the queue is configured. batchedBackend does as BullMQ would.
  hasEvents = not (meta[9] and own or args.noEvents and not meta[6]),
  hasLargeRuns = meta[10],
  hasFanOuts = meta[11],
  isEncrypted = meta[14],
  -- The end of a handler's hold, while that lasts.
  heldUntil = meta[13] and tonumber(meta[13]) > now and tonumber(meta[13]),
  -- Counts, present once a worker or an operator has configured the queue.
  keep = { completed = tonumber(meta[6]), failed = tonumber(meta[7]) },
}

-- Whether it is a task of Drover's. Another client's job can have parents, children and more; ours cannot.
-- Our ids are UUIDs that end in the queue's tag. A job that was given one, as from newId, says `jobId` in its options,
-- which a task never does. `options` are read only on a queue where a claim has met such a job.
local function isOurs(id, options)
  if #id ~= Shared.ID_LENGTH or string.sub(id, 29) ~= queueTag then return false end
  if options == nil then options = queue.hasLentIds and redis.pcall('HMGET', base .. id, 'opts')[1] end
  return not (options and string.find(options, '"jobId":', 1, true))
end

-- Only while someone watches a task of the shard: the ids of the tasks that this call has changed.
if meta[12] and own then
  --@use feeds/announce
  queue.news = { items = {} }
  flushers[#flushers + 1] = function() announceNews(queue.news) end
end

-- Has a task's watchers read it again, or gives them the entries in `item`.
local function tellFollowers(id, item)
  local news = queue.news
  if not news then return end
  news[#news + 1] = id
  news.items[#news] = item
end

local isTrimmed, eventsKey = false, Key.events

-- The first event of a call trims the stream for all of them.
local function emit(event, ...)
  -- A task that was just added has no watcher yet, and conclude() tells of an end.
  if queue.news and event ~= 'added' and event ~= 'completed' then
    local _, id, detail = ...
    if id and (detail or event ~= 'waiting') then tellFollowers(id) end
  end
  if isTrimmed then return call('XADD', eventsKey, '*', 'event', event, ...) end
  if not queue.hasEvents then
    -- Another client's job keeps its events: waitUntilFinished() needs them, and so does stock/at-risk.
    local _, id = ...
    if not id then return end
    -- A job that was given one of our ids can be cancelled before any claim has met it.
    if isOurs(id, event == 'failed' and redis.pcall('HMGET', base .. id, 'opts')[1] or nil) then return end
  end
  isTrimmed = queue.hasEvents
  if not queue.maxEvents then call('HSET', Key.meta, 'opts.maxLenEvents', Text.MAX_EVENTS) end
  -- Trimming to nothing would take this event too, before anyone has heard it.
  if queue.maxEvents == '0' then return call('XADD', eventsKey, 'MAXLEN', '1', '*', 'event', event, ...) end
  return call('XADD', eventsKey, 'MAXLEN', '~', queue.maxEvents or Text.MAX_EVENTS, '*', 'event', event, ...)
end

-- How many more tasks may be running, going by the pause and the queue-wide concurrency.
local function concurrencyRoom()
  if queue.paused then return 0 end
  return queue.concurrency and math.max(0, queue.concurrency - call('LLEN', Key.active)) or math.huge
end

local function wakeWorker()
  call('ZADD', Key.marker, '0', '0')
end
