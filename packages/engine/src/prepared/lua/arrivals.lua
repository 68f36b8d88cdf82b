--@provides readArrivals writeArrivals waitersIn hasArrived addWaiter wakeWaiters isFleetWithQueue
-- What is known of the records that were prepared lately. The hash `arrivals:<minute>` has, by the start of the id:
--   ''              its task was written
--   an id           that task absorbed it
--   ' <client>' …   it has not come, and these clients wait for it
--@use scripts/base fleet/notify results/outcomes
local ARRIVALS_LIFE, MAX_WAITERS_BYTES = '720000', 2000

-- Calls `visit` for each run of ids of one minute, with their hash, their fields and the position before the first.
local function eachMinute(ids, visit)
  local sub, done = string.sub, 0
  while ids[done + 1] do
    local minute, fields, count = sub(ids[done + 1], 10, 16), {}, 0
    repeat
      count = count + 1
      fields[count] = sub(ids[done + count], 1, 25)
    until not ids[done + count + 1] or sub(ids[done + count + 1], 10, 16) ~= minute
    visit(Key.arrivals .. minute, fields, done)
    done = done + count
  end
end

-- By position, the entry of each id, or false.
local function readArrivals(ids)
  local entries = {}
  eachMinute(ids, function(key, fields, before)
    for position, entry in ipairs(call('HMGET', key, unpack(fields))) do entries[before + position] = entry end
  end)
  return entries
end

-- An id whose entry is false is left as it is.
local function writeArrivals(ids, entries)
  eachMinute(ids, function(key, fields, before)
    local written, size = {}, 0
    for position, field in ipairs(fields) do
      local entry = entries[before + position]
      if entry then written[size + 1], written[size + 2], size = field, entry, size + 2 end
    end
    callMany('HSET', key, written)
    call('PEXPIRE', key, ARRIVALS_LIFE)
  end)
end

local function waitersIn(entry)
  return entry and string.byte(entry) == 32 and entry
end

local function hasArrived(id, entry)
  if entry and not waitersIn(entry) then return true end
  return call('EXISTS', base .. id, Key.keptOutcome .. id, Key.standIn .. id) > 0 or findOutcome(id) ~= nil
end

-- Past the limit, a client makes do with looking again.
local function addWaiter(id, entry, client)
  local waiters = entry or ''
  if #waiters >= MAX_WAITERS_BYTES or string.find(waiters, client, 1, true) then return end
  writeArrivals({ id }, { waiters .. ' ' .. client })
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
