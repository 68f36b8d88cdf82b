#!lua
-- Adds a batch of tasks. Sending the same batch again is harmless.
--
-- args.tasks     flat: id, name, data, options, priority, extra or false (see storeTask), with three more extras:
--                chosen (the sender picked the id), uniqueFor, and debounce (a key)
-- args.batch     this batch's id, and args.tag the part that the ids made for it share
-- args.settled   { tag, batch, … } of earlier batches whose replies arrived
-- Returns { duplicates = { position, id of the task that stands for it, … }, fresh = whether the queue had no keys }.
--@use store-plain
local RECEIPT_LIFE = '660000'
local tasks, receiptKey = args.tasks, own .. 'receipt:' .. args.tag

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
  --@use add-once
  local written, duplicates = {}, {}
  for at = 1, #tasks, 6 do
    local standIn = addOnce(mayBeLate, unpack(tasks, at, at + 5))
    if not standIn then
      written[#written + 1] = tasks[at]
    elseif standIn ~= tasks[at] then
      duplicates[#duplicates + 1] = (at - 1) / 6
      duplicates[#duplicates + 1] = standIn
    end
  end
  if #written < #ids then call('HSET', receiptKey, args.batch, cmsgpack.pack({ table.concat(written), duplicates })) end
  return duplicates
end

local duplicates = {}
if isPlain and not mayBeLate then
  reserveOrders(#ids)
  for at = 1, #tasks, 6 do storePlain(tasks[at], tasks[at + 1], tasks[at + 2], tasks[at + 3], tasks[at + 4]) end
else
  duplicates = addEachOnce()
end

for at = 1, #args.settled, 2 do call('HDEL', own .. 'receipt:' .. args.settled[at], args.settled[at + 1]) end
return reply({ duplicates = duplicates, fresh = not queue.maxEvents })
