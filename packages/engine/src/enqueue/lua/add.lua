#!lua
-- Adds a batch of up to 500 tasks. Sending the same batch again is harmless.
--
-- args.after     { tag, batch } of the batch before it, if that has had no answer yet
-- args.abandoned only to learn whether an earlier send of this batch was written
-- args.noEvents  the sender's definition of the queue turns BullMQ's events off
-- args.mayEnter  the sender may write to an encrypted namespace. Any other is answered NEEDS_SECRET there
-- What every call has follows `args` as values in a row, which cost far less than a table:
--   tag, batch   the part that the ids made for this batch share, and its own id
--   ids, count   its tasks' ids, joined, and their number as text
--   isPlain      whether no task has an `extra`
--   settled      how many pairs of tag and batch come next: earlier batches whose replies arrived
--   then the fields of each NewTask. Its `extra` is false or as for storeTask(), and may also have: chosen (the sender
--   picked the id), uniqueFor, debounce (a key), mayMove (its key may belong to another shard) and unlessWorkflow
-- Returns { duplicates = { position, id of the task that stands for it, … }, fresh = whether the queue had no keys,
-- isLimited = whether it has a concurrency or a rate limit }, or only the last if there is no more to say.
--@use scripts/base
local packed, readValues = ARGV[1], cmsgpack.unpack_limit
local at, tag, batch, ids, count, isPlain, settled = readValues(packed, 6, afterArgs)
local receiptKey = Key.addReceipt .. tag

-- Redis can turn one batch down and take the next, as when another client has just loaded this script again.
if args.after and call('HEXISTS', Key.addReceipt .. args.after[1], args.after[2]) == 0 then
  return redis.error_reply('TRYAGAIN The batch before this one has not arrived')
end

if args.abandoned and call('HEXISTS', receiptKey, batch) == 0 then
  return redis.error_reply('ERR An earlier task could not be written, so this one was not')
end

-- A receipt is { the ids that were written, joined; duplicates; by id, the task that absorbed it }.
-- In MessagePack, the two bytes open a list of two and make an empty one.
local isNew = call('HSETNX', receiptKey, batch, '\146' .. cmsgpack.pack(ids) .. '\144') == 1
-- For a repeat too: it is a write, so that a WAIT after this script covers the first send.
call('PEXPIRE', receiptKey, Text.RECEIPT_LIFE)
if not isNew then return cmsgpack.pack({ duplicates = cmsgpack.unpack(call('HGET', receiptKey, batch))[2] }) end

for _ = 1, settled do
  local itsTag, itsBatch
  at, itsTag, itsBatch = readValues(packed, 2, at)
  -- The receipt that has just been written must not be left to vouch for a batch that failed here.
  redis.pcall('HDEL', Key.addReceipt .. itsTag, itsBatch)
end

-- This batch may be arriving late, after its sender gave up and sent its tasks again one by one.
local mayBeLate = call('EXISTS', Key.sent) == 1

-- The usual batch is ready now and has no links. It does without queues/queue and queues/ready, which take longer to
-- set up than one task takes to write. test/tasks/plain-add.test.ts holds both ways to the same result.
--@use enqueue/job
if isPlain and not mayBeLate then
  local meta = call('HMGET', Key.meta, 'opts.maxLenEvents', 'drover.noEvents', 'paused', 'concurrency', 'max', 'drover.encrypted')
  local maxEvents, concurrency = meta[1], meta[4]
  if maxEvents and maxEvents ~= '0' and (args.mayEnter or not meta[6]) then
    local isQuiet = meta[2] or args.noEvents and call('HEXISTS', Key.meta, 'drover.keepCompleted') == 0
    local eventsKey = not isQuiet and Key.events
    local order, scored, size = call('INCRBY', Key.readyCounter, count) - count, { false, false }, 0
    local format, sub, idAt = string.format, string.sub, 1
    local lastPriority, lowest = Text.NORMAL_PRIORITY, Shared.NORMAL_PRIORITY * Shared.PRIORITY_SPAN
    repeat
      local id, name, data, options, priority = sub(ids, idAt, idAt + Shared.ID_LENGTH - 1)
      at, name, data, options, priority = readValues(packed, NewTask.SIZE, at)
      writeJob(id, name, data, options, priority, '0')
      if eventsKey then
        if size == 0 then
          call('XADD', eventsKey, 'MAXLEN', '~', maxEvents, '*', 'event', 'added', 'jobId', id, 'name', name)
        else
          call('XADD', eventsKey, '*', 'event', 'added', 'jobId', id, 'name', name)
        end
        call('XADD', eventsKey, '*', 'event', 'waiting', 'jobId', id)
      end
      if priority ~= lastPriority then lastPriority, lowest = priority, priority * Shared.PRIORITY_SPAN end
      order, size, idAt = order + 1, size + 2, idAt + Shared.ID_LENGTH
      scored[size - 1], scored[size] = format('%d', lowest + order % Shared.PRIORITY_SPAN), id
    until at == -1
    call('ZADD', Key.prioritized, unpack(scored))
    if not (meta[3] or concurrency and (tonumber(concurrency) or math.huge) <= call('LLEN', Key.active)) then
      call('ZADD', Key.marker, '0', '0')
    end
    return cmsgpack.pack((concurrency or meta[5]) and true)
  end
end

--@use queues/queue
if queue.isEncrypted and not args.mayEnter then
  call('HDEL', receiptKey, batch)
  return reply(Shared.NEEDS_SECRET)
end

local function addEachOnce()
  --@use enqueue/add-once
  local written, duplicates, absorbed, position = {}, {}, {}, 0
  while at ~= -1 do
    local id = string.sub(ids, position * Shared.ID_LENGTH + 1, (position + 1) * Shared.ID_LENGTH)
    local name, data, options, priority, extra
    at, name, data, options, priority, extra = readValues(packed, NewTask.SIZE, at)
    local standIn = addOnce(batch, mayBeLate, id, name, data, options, priority, extra)
    if not standIn then
      written[#written + 1] = id
    elseif standIn ~= id then
      duplicates[#duplicates + 1] = position
      duplicates[#duplicates + 1] = standIn
      if not isRefusal(standIn) then absorbed[id] = standIn end
    end
    position = position + 1
  end
  if #written < position then
    call('HSET', receiptKey, batch, cmsgpack.pack({ table.concat(written), duplicates, absorbed }))
  end
  return duplicates
end

local ok, result = pcall(addEachOnce)
-- The receipt must not vouch for a batch that failed.
if not ok then call('HDEL', receiptKey, batch); error(result) end

if not queue.maxEvents then call('HSETNX', Key.meta, 'opts.maxLenEvents', Text.MAX_EVENTS) end
return reply({ duplicates = result, fresh = not queue.maxEvents,
  isLimited = (queue.rateMax or queue.concurrency) and true })
