#!lua
-- Adds a batch of tasks. Sending the same batch again is harmless.
--
-- args.tasks     flat: id, name, data, options, priority, extra or false (see storeTask), with more extras: chosen (the
--                sender picked the id), uniqueFor, debounce (a key), mayMove (its key may belong to another shard)
--                and unlessWorkflow
-- args.batch     this batch's id, and args.tag the part that the ids made for it share
-- args.after     { tag, batch } of the batch before it, if that has had no answer yet
-- args.abandoned only to learn whether an earlier send of this batch was written
-- args.settled   { tag, batch, … } of earlier batches whose replies arrived
-- Returns { duplicates = { position, id of the task that stands for it, … }, fresh = whether the queue had no keys,
-- isLimited = whether it has a concurrency or a rate limit }.
--@use enqueue/job
local RECEIPT_LIFE = '660000'
local tasks, receiptKey = args.tasks, own .. 'receipt:' .. args.tag

-- Redis can turn one batch down and take the next, as when another client has just loaded this script again.
if args.after[1] and call('HEXISTS', own .. 'receipt:' .. args.after[1], args.after[2]) == 0 then
  return redis.error_reply('TRYAGAIN The batch before this one has not arrived')
end

if args.abandoned and call('HEXISTS', receiptKey, args.batch) == 0 then
  return redis.error_reply('ERR An earlier task could not be written, so this one was not')
end

local ids, isPlain = {}, true
for at = 1, #tasks, 6 do
  ids[#ids + 1] = tasks[at]
  isPlain = isPlain and not tasks[at + 5]
end

local isNew = call('HSETNX', receiptKey, args.batch, cmsgpack.pack({ table.concat(ids), {} })) == 1
-- For a repeat too: it is a write, so that a WAIT after this script covers the first send.
call('PEXPIRE', receiptKey, RECEIPT_LIFE)
if not isNew then return reply({ duplicates = cmsgpack.unpack(call('HGET', receiptKey, args.batch))[2] }) end

-- This batch may be arriving late, after its sender gave up and sent its tasks again one by one.
local mayBeLate = call('EXISTS', own .. 'sent') == 1

local function addEachOnce()
  --@use enqueue/add-once
  local written, duplicates, absorbed = {}, {}, {}
  for at = 1, #tasks, 6 do
    local standIn = addOnce(mayBeLate, unpack(tasks, at, at + 5))
    if not standIn then
      written[#written + 1] = tasks[at]
    elseif standIn ~= tasks[at] then
      duplicates[#duplicates + 1] = (at - 1) / 6
      duplicates[#duplicates + 1] = standIn
      if not isRefusal(standIn) then absorbed[tasks[at]] = standIn end
    end
  end
  if #written < #ids then call('HSET', receiptKey, args.batch, cmsgpack.pack({ table.concat(written), duplicates, absorbed })) end
  return duplicates
end

local duplicates = {}
if isPlain and not mayBeLate then
  -- The usual kind is ready now and has no links, and does without the cost of defining lib/ready.lua.
  local order, scored = call('INCRBY', base .. 'pc', integer(#ids)) - #ids, {}
  for index = 1, #ids do
    local id, at = ids[index], index * 6 - 5
    local priority = tasks[at + 4]
    writeJob(id, tasks[at + 1], tasks[at + 2], tasks[at + 3], priority, '0')
    emit('waiting', 'jobId', id)
    scored[index * 2 - 1], scored[index * 2] = integer(readyScore(priority, order + index)), id
  end
  callMany('ZADD', prioritizedKey, scored)
  if concurrencyRoom() > 0 then wakeWorker() end
else
  local ok, result = pcall(addEachOnce)
  -- The receipt must not vouch for a batch that failed.
  if not ok then call('HDEL', receiptKey, args.batch); error(result) end
  duplicates = result
end

for at = 1, #args.settled, 2 do call('HDEL', own .. 'receipt:' .. args.settled[at], args.settled[at + 1]) end
return reply({ duplicates = duplicates, fresh = not queue.maxEvents, isLimited = (queue.rateMax or queue.concurrency) and true })
