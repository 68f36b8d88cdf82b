#!lua flags=allow-oom
-- A worker's one call: records how runs ended, then claims more. Sending the same call again is harmless.
--
-- args.outcomes           a flat list of Settlements
-- args.offer              see claim.lua; absent to claim nothing
-- args.node, token, lease who claims, under which token, for how many milliseconds
-- args.lane, sequence     name the receipt: each lane has one call in flight
-- args.hasLimits          whether the worker has tasks with a shared limit here, and so wants `lines`: see shared-limits/gate
-- args.secrets            the fingerprints of the worker's secrets, with spaces between; absent if it has none
-- Returns { now, changed, claimed, prefetched, status, dueIn, posted, droppedFailed, lines }. `prefetched` counts the
-- last of the claims. The status is 'more' (ready tasks remain), 'blocked' (none of them fits this offer), 'idle',
-- 'unconfigured' or 'shut' (the namespace is encrypted, and the worker has no secret).
-- `dueIn` says when to look again, or is -1.
--@use scripts/base claim/active-list claim/claim claim/slow-path fan-out/on-demand queues/queue retention/finished
local outcomes, receiptKey = args.outcomes, Key.exchangeReceipt .. args.node .. ':' .. args.lane

local lockKeys = {}
for index = 1, #outcomes / Settlement.SIZE do
  lockKeys[index] = base .. outcomes[(index - 1) * Settlement.SIZE + Settlement.id] .. Name.lock
end
-- The receipt, and then each lock.
local values = call('MGET', receiptKey, unpack(lockKeys))

-- 1. A call that has been made before gets the answer that it had.
if values[1] then
  -- The sequence comes after the one byte that opens the list. Only a repeat needs the rest.
  local _, sequence = cmsgpack.unpack_one(values[1], 1)
  if sequence == args.sequence then
    local receipt, claimed, prefetched = cmsgpack.unpack(values[1]), {}, 0
    for index, id in ipairs(receipt[ExchangeReceipt.leased]) do
      if slowPath().renewLease(id, args.token, receipt[ExchangeReceipt.starts][id] or 1) then
        local candidate, needsKey = readCandidate(id, base .. id, 'data'), call('ZSCORE', Key.keying, id) and true
        local extras = slowPath().readExtras(id, candidate, needsKey)
        appendClaim(claimed, #claimed, id, candidate, tonumber(candidate[Candidate.started]), extras)
        if index > receipt[ExchangeReceipt.placed] then prefetched = prefetched + 1 end
      end
    end
    return reply({ now, receipt[ExchangeReceipt.changed], claimed, prefetched, 'more', -1, true, 0 })
  end
  -- A call that was stuck in the network, and whose sender has long moved on.
  if sequence > args.sequence then return reply(false) end
end

-- Most queues have none of these four, and one command tells so.
local isBare = call('EXISTS', Key.noted, Key.delayed, Key.keyTimers, Key.wait) == 0
local anyNoted = not isBare and outcomes[1] and call('EXISTS', Key.noted) == 1

-- 2. Record how runs ended.
-- Whatever has its lock leaves `active`, except that a suspension may be refused.
local leaving, leavingCount = {}, 0
for index = 1, #lockKeys do
  local at = (index - 1) * Settlement.SIZE
  if values[index + 1] == outcomes[at + Settlement.token] and outcomes[at + Settlement.type] ~= 'suspend' then
    leavingCount = leavingCount + 1
    leaving[leavingCount] = outcomes[at + Settlement.id]
  end
end
local wasAbsent = leaveActiveTogether(leaving)

-- `changed` is { position, type, position, type, … } for the outcomes that did not apply as they were.
local changed, releasedCount, hasBookDue = {}, 0, false
for index = 1, #lockKeys do
  local id, token, started, asked, value, attempts, options, startedAt =
    unpack(outcomes, (index - 1) * Settlement.SIZE + 1, index * Settlement.SIZE)
  local type, keepsLock, lock = asked, false, values[index + 1]
  -- The same call can have another outcome for this id, from a run that has lost its lease.
  local wasActive = lock == token and asked ~= 'suspend' and not wasAbsent[id]
  -- A completion without options is that of a plain task, which needs no read unless someone has left a note on it.
  if wasActive and type == 'completed' and not options and not (anyNoted and call('SISMEMBER', Key.noted, id) == 1) then
    countEnd(type)
    record(id, type, value, attempts, false, false, startedAt)
    announceResult(id, value)
    if queue.hasFanOuts and noteIfChild(id, type, value) then hasBookDue = true end
  else
    type, keepsLock = slowPath().settleOne(lock, wasActive, id, token, started, asked, value, attempts, options, startedAt)
  end
  if type ~= asked then
    changed[#changed + 1] = index - 1
    changed[#changed + 1] = type
  end
  if type ~= 'lost' and type ~= 'refused' and not keepsLock then
    releasedCount = releasedCount + 1
    lockKeys[releasedCount] = lockKeys[index]
  end
end
if releasedCount > 0 then call('DEL', unpack(lockKeys, 1, releasedCount)) end

-- 3. Make ready what is due, and claim. A queue that nobody has configured gives nothing.
local isShut = queue.isEncrypted and not args.secrets
local offer = queue.keep.completed and not isShut and args.offer
local due, keyDue
if not isBare then
  due, keyDue = lowestScore(Key.delayed), lowestScore(Key.keyTimers)
  due = due and due / Shared.DELAY_SPAN
end
local isTime = offer and math.min(due or math.huge, keyDue or math.huge) < now + 1
if isTime or tookSlowPath then due, keyDue = slowPath().advance(isTime) end

local rate = queue.rateMax and slowPath().rate
local claimed, leased, blocked, remain, starts, prefetched = {}, {}, false, false, 0, 0
local room = offer and not queue.heldUntil and math.min(concurrencyRoom(), rate and rate.room() or math.huge) or 0
if room > 0 then
  if offer.grants then slowPath().openLines(offer) end
  claimed, leased, blocked, remain, starts, prefetched = claimAll(offer, room, tookSlowPath or not isBare)
end
if rate then rate.charge(starts) end
local lines = args.hasLimits and (tookSlowPath or call('EXISTS', Key.lines) == 1) and slowPath().closeLines()
if tookSlowPath then due, keyDue = slowPath().advance(false) end

-- 4. Tell this worker when to call again, and leave the rest to others.
local status, dueIn = 'idle', math.min(due and math.floor(due) or math.huge, keyDue or math.huge) - now
local hasReady = remain or (room == 0 or tookSlowPath) and call('EXISTS', Key.prioritized, Key.wait) > 0
if hasReady or lines then
  local rateLeft, windowEndsIn = math.huge, nil
  if queue.heldUntil then
    rateLeft, windowEndsIn = 0, queue.heldUntil - now
  elseif rate then
    rateLeft, windowEndsIn = rate.room()
  end
  dueIn = math.min(dueIn, windowEndsIn or math.huge)
  local isOpen = rateLeft > 0 and concurrencyRoom() > 0
  if isOpen and hasReady then status = blocked and 'blocked' or 'more' end
  if lines then lines.isOpen = isOpen end
elseif queue.hasEvents and outcomes[1] and not leased[1] and call('EXISTS', Key.active) == 0 then
  emit('drained')
end

-- This worker may now be full. The markers pass what it leaves on to another.
if tookSlowPath then slowPath().ready.needsMarker = false end
if status ~= 'idle' or lines and lines.isOpen and starts > 0 and offer.slots == 0 then wakeWorker() end
if due and not offer then call('ZADD', Key.marker, due, '1') end

if outcomes[1] or leased[1] then
  local receipt = { args.sequence, changed, leased, laterStarts(claimed), #leased - prefetched }
  call('SET', receiptKey, cmsgpack.pack(receipt), 'PX', Text.RECEIPT_LIFE)
end
local droppedFailed = flushEnded()
return reply({ now, changed, claimed, prefetched, isShut and 'shut' or queue.keep.completed and status or 'unconfigured',
  dueIn == math.huge and -1 or math.max(dueIn, 0), tookSlowPath and slowPath().handOffs.posted or hasBookDue, droppedFailed,
  lines or nil })
