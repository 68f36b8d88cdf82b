#!lua flags=allow-oom
-- A worker's one call: records how runs ended, then claims more. Sending the same call again is harmless.
--
-- args.outcomes           see settle.lua
-- args.offer              see claim.lua; absent to claim nothing
-- args.node, token, lease who claims, under which token, for how many milliseconds
-- args.lane, sequence     name the receipt: each lane has one call in flight
-- Returns { now, changed, claimed, status, dueIn, posted, droppedFailed }. The status is 'more' (ready tasks remain),
-- 'blocked' (none of them fits this offer), 'idle' or 'unconfigured'. `dueIn` says when to look again, or is -1.
--@use settle
--@use claim

local receiptKey = own .. 'exchange:' .. args.node .. ':' .. args.lane

local function replay(receipt)
  local claimed = {}
  for _, id in ipairs(receipt[3]) do
    if call('GET', base .. id .. ':lock') == args.token then
      local fields = readForClaim(id)
      call('PEXPIRE', base .. id .. ':lock', args.lease)
      describe(claimed, id, fields, tonumber(fields[6]), readRare(id, fields, call('ZSCORE', keyingKey, id) and true))
    end
  end
  return reply({ now, receipt[2], claimed, 'more', -1, true, 0 })
end

local stored = call('GET', receiptKey)
local receipt = stored and cmsgpack.unpack(stored)
if receipt and receipt[1] == args.sequence then return replay(receipt) end
-- A call that was stuck in the network, and whose sender has long moved on.
if receipt and receipt[1] > args.sequence then return reply(false) end

local changed = settleAll(args.outcomes)
local offer = queue.keep.completed and args.offer

local due, keyDue = nextDelayed(), lowestScore(keyTimersKey)
if offer and due and due < now + 1 then promoteDue(); due = nextDelayed() end
if offer and keyDue and keyDue <= now then wakeRestedKeys() end
settleKeys()

local claimed, leased, blocked = {}, {}, false
local room = offer and math.min(concurrencyRoom(), (rateRoom())) or 0
if room > 0 then claimed, leased, blocked = claimAll(offer, room) end
if keyDue or keys.marked[1] then settleKeys(); keyDue = lowestScore(keyTimersKey) end
flushReady()

local status, dueIn = 'idle', math.min(due and math.floor(due) or math.huge, keyDue or math.huge) - now
if call('EXISTS', prioritizedKey, waitKey) > 0 then
  local rateLeft, windowEndsIn = rateRoom()
  dueIn = math.min(dueIn, windowEndsIn or math.huge)
  if rateLeft > 0 and concurrencyRoom() > 0 then status = blocked and 'blocked' or 'more' end
elseif args.outcomes[1] and not leased[1] and call('EXISTS', activeKey) == 0 then
  emit('drained')
end

-- This worker may now be full. The markers pass what it leaves on to another.
ready.needsMarker = false
if status ~= 'idle' then wakeWorker() end
if due and (not offer or offer.slots == 0) then delayed.needsMarker = true end

if args.outcomes[1] or leased[1] then call('SET', receiptKey, cmsgpack.pack({ args.sequence, changed, leased }), 'PX', '60000') end
local droppedFailed = flushEnded()
return reply({ now, changed, claimed, queue.keep.completed and status or 'unconfigured',
  dueIn == math.huge and -1 or math.max(dueIn, 0), outbox.posted, droppedFailed })
