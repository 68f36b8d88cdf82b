--@provides readArrivals writeArrivals waitersIn hasArrived addWaiter wakeWaiters isFleetWithQueue
-- What is known of the records that were prepared lately. The hash `arrivals:<minute>` has, by id:
--   ''              its task was written
--   an id           that task absorbed it
--   ' <client>' …   it has not come, and these clients wait for it
-- What a relay has sent is in relay-log.lua instead.
--@use scripts/base fleet/notify prepared/minutes prepared/relay-log tasks/is-known
local MAX_WAITERS_BYTES = 2000

-- By position, the entry of each id that has one.
local function readArrivals(ids)
  local entries = {}
  eachMinute(ids, function(minute, first, last)
    if call('EXISTS', Key.arrivals .. minute) == 0 then return end
    local found = call('HMGET', Key.arrivals .. minute, unpack(ids, first, last))
    for position = first, last do entries[position] = found[position - first + 1] end
  end)
  return entries
end

-- `flat` is { id, entry, … } for the same ids.
local function writeArrivals(ids, flat)
  eachMinute(ids, function(minute, first, last)
    call('HSET', Key.arrivals .. minute, unpack(flat, 2 * first - 1, 2 * last))
    call('PEXPIRE', Key.arrivals .. minute, ARRIVALS_LIFE)
  end)
end

local function waitersIn(entry)
  return entry and string.byte(entry) == 32 and entry
end

local function hasArrived(id, digest, entry)
  if entry and not waitersIn(entry) then return true end
  return isKnown(id) or call('EXISTS', Key.standIn .. id) == 1 or wasRelayed(id, digest)
end

-- Past the limit, a client makes do with looking again.
local function addWaiter(id, entry, client)
  local waiters = entry or ''
  if #waiters >= MAX_WAITERS_BYTES or string.find(waiters, client, 1, true) then return end
  writeArrivals({ id }, { id, waiters .. ' ' .. client })
  -- In the fleet. While it is absent, senders need not look there.
  if args.place then call('SET', Key.hasWaiters, '', 'PX', ARRIVALS_LIFE) end
end

local function wakeWaiters(id, waiters)
  for client in string.gmatch(waiters or '', '%S+') do notify(client, { type = 'arrival', jobId = id }) end
end

-- The fleet's keys stand in for those of a queue that does not exist. For a script that runs there, `place` is
-- { tag, shard } from an id. Returns whether that shard exists, and whether its keys are sure to stay where they are.
local function isFleetWithQueue(place)
  local entry = place and decodeJson(call('HGET', Key.queues, place.tag))
  local exists = entry and entry.shards > place.shard
  return exists, exists and entry.declared
end
