#!lua
-- Adds a batch of tasks. Sending the same batch again is harmless.
--
-- args.tasks     a flat list of NewTasks. Each one's `extra` is false or as for storeTask(), and may also have: chosen
--                (the sender picked the id), uniqueFor, debounce (a key), mayMove (its key may belong to another
--                shard) and unlessWorkflow
-- args.batch     this batch's id, and args.tag the part that the ids made for it share
-- args.after     { tag, batch } of the batch before it, if that has had no answer yet
-- args.abandoned only to learn whether an earlier send of this batch was written
-- args.settled   { tag, batch, … } of earlier batches whose replies arrived
-- args.noEvents  the sender's definition of the queue turns BullMQ's events off
-- Returns { duplicates = { position, id of the task that stands for it, … }, fresh = whether the queue had no keys,
-- isLimited = whether it has a concurrency or a rate limit }.
--@use scripts/base enqueue/job queues/queue
local tasks, receiptKey = args.tasks, Key.addReceipt .. args.tag

-- Redis can turn one batch down and take the next, as when another client has just loaded this script again.
if args.after[1] and call('HEXISTS', Key.addReceipt .. args.after[1], args.after[2]) == 0 then
  return redis.error_reply('TRYAGAIN The batch before this one has not arrived')
end

if args.abandoned and call('HEXISTS', receiptKey, args.batch) == 0 then
  return redis.error_reply('ERR An earlier task could not be written, so this one was not')
end

local ids, isPlain = {}, true
for at = 0, #tasks - 1, NewTask.SIZE do
  ids[#ids + 1] = tasks[at + NewTask.id]
  isPlain = isPlain and not tasks[at + NewTask.extra]
end

-- A receipt is { the ids that were written, joined; duplicates; by id, the task that absorbed it }.
local isNew = call('HSETNX', receiptKey, args.batch, cmsgpack.pack({ table.concat(ids), {} })) == 1
-- For a repeat too: it is a write, so that a WAIT after this script covers the first send.
call('PEXPIRE', receiptKey, Text.RECEIPT_LIFE)
if not isNew then return reply({ duplicates = cmsgpack.unpack(call('HGET', receiptKey, args.batch))[2] }) end

-- This batch may be arriving late, after its sender gave up and sent its tasks again one by one.
local mayBeLate = call('EXISTS', Key.sent) == 1

local function addEachOnce()
  --@use enqueue/add-once
  local written, duplicates, absorbed = {}, {}, {}
  for index, id in ipairs(ids) do
    local standIn = addOnce(mayBeLate, unpack(tasks, (index - 1) * NewTask.SIZE + 1, index * NewTask.SIZE))
    if not standIn then
      written[#written + 1] = id
    elseif standIn ~= id then
      duplicates[#duplicates + 1] = index - 1
      duplicates[#duplicates + 1] = standIn
      if not isRefusal(standIn) then absorbed[id] = standIn end
    end
  end
  if #written < #ids then
    call('HSET', receiptKey, args.batch, cmsgpack.pack({ table.concat(written), duplicates, absorbed }))
  end
  return duplicates
end

local duplicates = {}
if isPlain and not mayBeLate then
  -- The usual kind is ready now and has no links, and does without the cost of defining queues/ready.
  local order, scored = call('INCRBY', Key.readyCounter, integer(#ids)) - #ids, {}
  for index = 1, #ids do
    local id, at = ids[index], (index - 1) * NewTask.SIZE
    local priority = tasks[at + NewTask.priority]
    writeJob(id, tasks[at + NewTask.name], tasks[at + NewTask.data], tasks[at + NewTask.options], priority, '0')
    if queue.hasEvents then emit('waiting', 'jobId', id) end
    scored[index * 2 - 1], scored[index * 2] = integer(readyScore(priority, order + index)), id
  end
  callMany('ZADD', Key.prioritized, scored)
  if concurrencyRoom() > 0 then wakeWorker() end
else
  local ok, result = pcall(addEachOnce)
  -- The receipt must not vouch for a batch that failed.
  if not ok then call('HDEL', receiptKey, args.batch); error(result) end
  duplicates = result
end

if not queue.maxEvents then call('HSETNX', Key.meta, 'opts.maxLenEvents', Text.MAX_EVENTS) end
for at = 1, #args.settled, 2 do call('HDEL', Key.addReceipt .. args.settled[at], args.settled[at + 1]) end
return reply({ duplicates = duplicates, fresh = not queue.maxEvents,
  isLimited = (queue.rateMax or queue.concurrency) and true })
