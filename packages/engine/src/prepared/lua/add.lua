#!lua
-- Adds up to 500 prepared tasks, each unless it has come before or has been dequeued.
--
-- args.ids       their ids, all different
-- args.digests   of those ids, or false for one that its caller chose
-- args.awaited   by id, the clients that began to wait before the queue existed
-- args.noEvents  as for enqueue/add, and so is args.mayEnter
-- args.number    of this batch among those of args.client. With args.after, it returns false unless that was the last
-- args.outbox    if given, the ids are remembered until it forgets them. See fence.lua for args.relay and args.mark
-- The fields of each NewTask follow `args`. An `extra` may also have `age`: the milliseconds since its row was inserted.
-- Returns { answers = { position, the task that stands for it or a refusal, … }, dropped = { position, … } of those that
-- had come before or been dequeued, fresh = whether the queue had no keys }, or { mark } if the rows must be read again.
--@use scripts/base prepared/fence
if args.after and call('GET', Key.lastBatch .. args.client) ~= args.after then return reply(false) end
if args.outbox then
  local mark, ofOthers = readFence()
  if args.mark < ofOthers then return reply({ mark = mark }) end
end

--@use enqueue/add-once enqueue/store prepared/absorbed prepared/arrivals prepared/dequeued prepared/relay-log queues/queue
if queue.isEncrypted and not args.mayEnter then return reply(Shared.NEEDS_SECRET) end

-- For a waiter to find a task that has just arrived, whatever retention does.
local TIME_TO_FIND = 60000
local ids, digests, relayedKey = args.ids, args.digests, args.outbox and Key.relayed .. args.outbox

local function countFromInsert(extra)
  local insertedAt = now - extra.age
  local due = extra.at or insertedAt + (extra.delay or 0)
  if extra.debounce then extra.delay = math.max(1, due - now) elseif extra.delay then extra.at = due end
  if not extra.expiresIn then return end
  local countedFrom = extra.debounce and now + extra.delay or math.max(due, now)
  extra.expiresIn = math.max(due, insertedAt) + extra.expiresIn - countedFrom
end

local function keepForWaiters(id)
  local exists, finishedOn, stored = unpack(call('HMGET', base .. id, 'timestamp', 'finishedOn', 'd.links'))
  if not exists or finishedOn then return end
  local links = decodeJson(stored) or {}
  links.keepResult = math.max(links.keepResult or 0, TIME_TO_FIND)
  call('HSET', base .. id, 'd.links', cjson.encode(links))
end

-- Returns its entry in `arrivals`, or a refusal.
local function addTask(id, name, data, options, priority, extra)
  if not extra then
    storeTask(id, name, data, options, priority)
    return ''
  end
  if extra.age then countFromInsert(extra) end
  local standIn = call('GET', Key.standIn .. id) or addOnce('', false, id, name, data, options, priority, extra)
  if not standIn or standIn == id then return '' end
  if not isRefusal(standIn) then
    noteAbsorbed(id, standIn, extra.mayMove and name)
    -- Workers of version 0.1 do not tend these.
    tendAbsorbed(2)
  end
  return standIn
end

-- Redis keeps a hash of up to 512 short fields as a list, which it scans for each. A long value makes it a table for good.
local function remember(flat)
  local isMany = #flat > 64
  if isMany then call('HSET', relayedKey, '', string.rep(' ', 256)) end
  call('HSET', relayedKey, unpack(flat))
  if isMany then call('HDEL', relayedKey, '') end
end

local jobs = {}
for position = 1, #ids do jobs[position] = base .. ids[position] end
local isAnyStored = call('EXISTS', unpack(jobs)) > 0
local relayed = relayedKey and call('EXISTS', relayedKey) == 1 and call('HMGET', relayedKey, unpack(ids)) or {}
local arrivals, isDequeued, earlyWaiters = readArrivals(ids), dequeuedTest(), args.awaited or {}
-- A relay's call may arrive after its rows were sent again and forgotten. They were sent in order, so the search for them
-- ends at the first task that is new.
local mayBeInLog = true

-- If the record at this position has come before, the entry that addTask() gave then.
local function earlierEntry(position)
  local entry = arrivals[position]
  if entry and not waitersIn(entry) then return entry end
  if relayed[position] then return relayed[position] end
  if mayBeInLog and digests[position] and wasRelayed(ids[position], digests[position]) then
    return call('GET', Key.standIn .. ids[position]) or ''
  end
  return isAnyStored and call('EXISTS', jobs[position]) == 1 and ''
end

local function tellWaiters(position, entry)
  local id = ids[position]
  local waiters = (waitersIn(arrivals[position]) or '') .. (earlyWaiters[id] or '')
  if waiters == '' then return end
  keepForWaiters(entry == '' and id or entry)
  wakeWaiters(id, waiters)
end

-- `entries` is { id, entry, … } of all that have arrived, now or before.
local answers, dropped, entries, size = {}, {}, {}, 0
local arrivedIds, arrivedDigests = {}, {}
local packed, readValues, at = ARGV[1], cmsgpack.unpack_limit, afterArgs
for position = 1, #ids do
  local name, data, options, priority, extra
  at, name, data, options, priority, extra = readValues(packed, NewTask.SIZE, at)
  local id, entry = ids[position], earlierEntry(position)
  local isDropped = entry or isDequeued and isDequeued(id)
  if isDropped then dropped[#dropped + 1] = position - 1 else entry = addTask(id, name, data, options, priority, extra) end
  if entry and entry ~= '' then
    answers[#answers + 1] = position - 1
    answers[#answers + 1] = entry
  end
  if entry == '' or entry and not isRefusal(entry) then
    size = size + 1
    entries[2 * size - 1], entries[2 * size], arrivedIds[size], arrivedDigests[size] = id, entry, id, digests[position]
    if digests[position] and not isDropped then mayBeInLog = false end
    if arrivals[position] or earlyWaiters[id] then tellWaiters(position, entry) end
  end
end

if not relayedKey then
  writeArrivals(arrivedIds, entries)
elseif size > 0 then
  logRelayed(arrivedIds, arrivedDigests)
  remember(entries)
end
-- It is also a write in a repeat, so that a WAIT after this script covers the first send.
call('SET', Key.lastBatch .. args.client, args.number, 'PX', '10000')
if not queue.maxEvents then call('HSETNX', Key.meta, 'opts.maxLenEvents', Text.MAX_EVENTS) end
return reply({ answers = answers, dropped = dropped, fresh = not queue.maxEvents })
