#!lua
-- Starts this shard's book of fan-out args.id, and on its home shard the fan-out itself. A repeat is harmless.
--
-- args.family, suffix   see child-ids.ts
-- args.shards           how many the queue has
-- args.home             only there: { name, options, priority, lease, keepResult, parent, onSettled (JSON) }
-- Returns 'open', 'closed', or 'taken' if another fan-out's children have such ids.
--@use scripts/base enqueue/job enqueue/sent fan-out/book fan-out/head queues/queue scripts/memory
-- No version of Drover decodes this, so even one that lets the task be claimed calls no handler.
local NO_INPUT = '{"$drover":""}'
local id, home, book = args.id, args.home, bookOf(args.family)
if book and book.record.id ~= id then return reply('taken') end

if home then
  local head = readHead(id)
  if head then return reply(head.isClosed and 'closed' or 'open') end
  -- Its run has cancelled it before it came, or it has come and gone.
  if wasSent(id) then return reply('closed') end
  writeHead(id, { shards = args.shards, leaseUntil = now + home.lease, seenAt = now, keepResult = home.keepResult,
    parent = home.parent and home.parent.id, isTold = not home.onSettled, cancels = 0, summaries = {} })
  if home.onSettled then call('HSET', Key.fanOutHead .. id, 'onSettled', home.onSettled) end

  writeJob(id, home.name, NO_INPUT, home.options, home.priority, '0')
  barFromRunning(id)
  if home.parent then
    rememberSent(id)
    call('HSET', base .. id, 'd.links', cjson.encode({ parent = home.parent }))
    call('HSET', Key.awaited, id, cjson.encode(home.parent))
  end
  call('ZADD', Key.suspended, '+inf', id)
  call('ZADD', Key.parked, nowText, id)
  emit('added', 'jobId', id, 'name', home.name)
  emit('waiting-children', 'jobId', id)
  showCounts(id, { total = 0, completed = 0, failed = 0, cancelled = 0, expired = 0 })
end

if not book then
  local limit = readMemory()
  local room = math.min(Shared.MAX_OUTCOME_BYTES / args.shards, limit > 0 and limit / 16 or math.huge)
  startBook(args.family, id, args.suffix, math.floor(room))
  call('ZADD', Key.fanOuts, integer(now + Shared.PROGRESS_EVERY), id)
  flushBooks()
end
return reply('open')
