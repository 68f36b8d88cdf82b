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
local isDequeued = dequeuedTest()
local relayed = relayedKey and call('EXISTS', relayedKey) == 1 and call('HMGET', relayedKey, unpack(ids)) or {}
local entries, earlyWaiters = readArrivals(ids), args.awaited or {}
-- A relay's call may arrive after its rows were sent again and forgotten. They were sent in order, so the search for them
-- ends at the first task that is new.
local mayBeInLog = true

local answers, dropped, remembered, count = {}, {}, {}, 0
local noted, notedDigests = {}, {}
local packed, readValues, at = ARGV[1], cmsgpack.unpack_limit, afterArgs
for position = 1, #ids do
  local id, digest, entry, name, data, options, priority, extra = ids[position], digests[position], entries[position]
  at, name, data, options, priority, extra = readValues(packed, NewTask.SIZE, at)
  local waiters = entry and waitersIn(entry)
  entry = not waiters and entry or relayed[position] or isAnyStored and call('EXISTS', jobs[position]) == 1 and ''
    or mayBeInLog and digest and wasRelayed(id, digest) and (call('GET', Key.standIn .. id) or '')
  if entry or isDequeued and isDequeued(id) then
    dropped[#dropped + 1] = position - 1
  else
    entry = addTask(id, name, data, options, priority, extra)
    if mayBeInLog and digest and not isRefusal(entry) then mayBeInLog = false end
  end
  if entry and entry ~= '' then
    answers[#answers + 1] = position - 1
    answers[#answers + 1] = entry
    if isRefusal(entry) then entry = false end
  end
  if entry then
    count = count + 2
    remembered[count - 1] = id
    remembered[count] = entry
    if digest or not relayedKey then
      local place = #noted + 1
      noted[place], notedDigests[place] = id, digest
    end
    if waiters or earlyWaiters[id] then
      keepForWaiters(entry == '' and id or entry)
      wakeWaiters(id, (waiters or '') .. (earlyWaiters[id] or ''))
    end
  end
end

if not relayedKey then
  writeArrivals(noted, remembered)
elseif count > 0 then
  logRelayed(noted, notedDigests)
  remember(remembered)
end
-- It is also a write in a repeat, so that a WAIT after this script covers the first send.
call('SET', Key.lastBatch .. args.client, args.number, 'PX', '10000')
if not queue.maxEvents then call('HSETNX', Key.meta, 'opts.maxLenEvents', Text.MAX_EVENTS) end
return reply({ answers = answers, dropped = dropped, fresh = not queue.maxEvents })
