#!lua flags=allow-oom
-- A worker's one call: records how runs ended, then claims more. Sending the same call again is harmless.
--
-- args.outcomes           flat, to spare a table for each: see settle.lua
-- args.offer              see claim.lua; absent to claim nothing
-- args.node, token, lease who claims, under which token, for how many milliseconds
-- args.lane, sequence     name the receipt: each lane has one call in flight
-- Returns { now, changed, claimed, status, dueIn, posted, droppedFailed }. The status is 'more' (ready tasks remain),
-- 'blocked' (none of them fits this offer), 'idle' or 'unconfigured'. `dueIn` says when to look again, or is -1.
--@use claim/claim
local RECEIPT_LIFE = '660000'
local outcomes, receiptKey = args.outcomes, own .. 'exchange:' .. args.node .. ':' .. args.lane
local delayedSetKey, timersKey, notedKey = base .. 'delayed', own .. 'key-timers', own .. 'noted'

local lockKeys = {}
for index = 1, #outcomes / 7 do lockKeys[index] = base .. outcomes[index * 7 - 6] .. ':lock' end
local values = call('MGET', receiptKey, unpack(lockKeys))

-- It is { sequence, changed, the ids that were leased, the count of starts of each }.
if values[1] then
  -- The sequence comes after the one byte that opens the list. The rest is seldom needed.
  local _, sequence = cmsgpack.unpack_one(values[1], 1)
  if sequence == args.sequence then
    local receipt, claimed = cmsgpack.unpack(values[1]), {}
    for index, id in ipairs(receipt[3]) do
      if seldom().renewLease(id, args.token, receipt[4][index]) then
        local fields, needsKey = readForClaim(id, base .. id, 'data'), call('ZSCORE', own .. 'keying', id) and true
        describe(claimed, id, fields, tonumber(fields[6]), seldom().readRare(id, fields, needsKey))
      end
    end
    return reply({ now, receipt[2], claimed, 'more', -1, true, 0 })
  end
  -- A call that was stuck in the network, and whose sender has long moved on.
  if sequence > args.sequence then return reply(false) end
end

-- One look spares most calls four.
local isBare = call('EXISTS', notedKey, delayedSetKey, timersKey, waitKey) == 0

local anyNoted = not isBare and outcomes[1] and call('EXISTS', notedKey) == 1

-- Quick tasks end in the order of their claims, and can then leave the tail of `active` together.
local inOrder = 0
if #lockKeys > 3 and not anyNoted then
  local tail = call('LRANGE', activeKey, integer(-#lockKeys), '-1')
  for index = 1, #tail do
    local at = index * 7
    if tail[#tail + 1 - index] ~= outcomes[at - 6] or values[index + 1] ~= outcomes[at - 5] then break end
    if outcomes[at - 3] ~= 'completed' or outcomes[at] then break end
    inOrder = index
  end
  if inOrder > 0 then call('LTRIM', activeKey, '0', integer(-inOrder - 1)) end
end

-- `changed` is { position, type, position, type, … } for the outcomes that did not apply as they were.
local changed, released = {}, {}
for index = 1, #lockKeys do
  local id, token, started, asked, value, attempts, options = unpack(outcomes, index * 7 - 6, index * 7)
  local type, keepsLock = asked, false
  -- A completion without options is that of a plain task, which needs no read unless someone has left a note on it.
  if index <= inOrder or type == 'completed' and not options and values[index + 1] == token
    and not (anyNoted and call('SISMEMBER', notedKey, id) == 1) and call('LREM', activeKey, '-1', id) == 1 then
    countEnd(type)
    record(id, type, value, attempts)
    announceResult(id, value)
  else
    type, keepsLock = seldom().settleOne(values[index + 1], id, token, started, asked, value, attempts, options)
  end
  if type ~= asked then
    changed[#changed + 1] = index - 1
    changed[#changed + 1] = type
  end
  if type ~= 'lost' and type ~= 'refused' and not keepsLock then released[#released + 1] = lockKeys[index] end
end
callMany('DEL', nil, released)

local offer = queue.keep.completed and args.offer

local due, keyDue
if not isBare then
  due, keyDue = lowestScore(delayedSetKey), lowestScore(timersKey)
  due = due and due / 4096
end
local isTime = offer and math.min(due or math.huge, keyDue or math.huge) < now + 1
if isTime or rarely then due, keyDue = seldom().advance(isTime) end

local rate = queue.rateMax and seldom().rate
local claimed, leased, blocked, remain, starts = {}, {}, false, false, 0
local room = offer and math.min(concurrencyRoom(), rate and rate.room() or math.huge) or 0
if room > 0 then claimed, leased, blocked, remain, starts = claimAll(offer, room, rarely or not isBare) end
if rate then rate.charge(starts) end
if rarely then due, keyDue = rarely.advance(false) end

local status, dueIn = 'idle', math.min(due and math.floor(due) or math.huge, keyDue or math.huge) - now
if remain or (room == 0 or rarely) and call('EXISTS', prioritizedKey, waitKey) > 0 then
  local rateLeft, windowEndsIn = math.huge, nil
  if rate then rateLeft, windowEndsIn = rate.room() end
  dueIn = math.min(dueIn, windowEndsIn or math.huge)
  if rateLeft > 0 and concurrencyRoom() > 0 then status = blocked and 'blocked' or 'more' end
elseif outcomes[1] and not leased[1] and call('EXISTS', activeKey) == 0 then
  emit('drained')
end

-- This worker may now be full. The markers pass what it leaves on to another.
if rarely then rarely.ready.needsMarker = false end
if status ~= 'idle' then wakeWorker() end
if due and not offer then call('ZADD', markerKey, due, '1') end

if outcomes[1] or leased[1] then
  call('SET', receiptKey, cmsgpack.pack({ args.sequence, changed, leased, startCounts(claimed) }), 'PX', RECEIPT_LIFE)
end
local droppedFailed = flushEnded()
return reply({ now, changed, claimed, queue.keep.completed and status or 'unconfigured',
  dueIn == math.huge and -1 or math.max(dueIn, 0), rarely and rarely.outbox.posted or false, droppedFailed })
