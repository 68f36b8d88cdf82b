-- Leases ready tasks to a worker, no more than it can start.
--
-- An offer has `slots`, `window` (how many candidates to look at), and for tasks by name: `keyed` (a set), `pools`
-- (an index into `starts`, each pool's free capacity) and `batches` ({ size, free }: `free` more can join an open one).
--@use candidates
--@use withdraw
--@use key-gate
--@use rate-limit

local function readForClaim(id)
  return redis.pcall('HMGET', base .. id, 'name', 'data', 'opts', 'timestamp', 'd.due', 'ats', 'd.links', 'defa', 'rjk')
end

-- What only some tasks have, so that the usual one costs a single read.
local function readRare(id, fields, needsKey)
  if not (fields[6] or fields[7] or fields[9] or needsKey) then return false end
  local more = fields[6] and call('HMGET', base .. id, 'atm', 'd.cancel', 'd.lost', 'd.version', 'd.readyAt') or {}
  return { links = decodeJson(fields[7]), needsKey = needsKey or nil, repeats = fields[9] or nil, attempts = tonumber(more[1]),
    cancel = more[2] and true or nil, lost = tonumber(more[3]), version = tonumber(more[4]), readyAt = tonumber(more[5]) }
end

-- Appends a claimed task to the reply, which is flat to spare a table for each.
local function describe(claimed, id, fields, started, rare)
  local at = #claimed
  claimed[at + 1], claimed[at + 2], claimed[at + 3], claimed[at + 4] = id, fields[1], fields[2] or '', fields[3] or '{}'
  claimed[at + 5], claimed[at + 6], claimed[at + 7], claimed[at + 8] = tonumber(fields[4]) or now, tonumber(fields[5]) or 0, started, rare
end

local function fits(offer, name)
  local batch = offer.batches and offer.batches[name]
  if batch and batch.free > 0 then return true end
  local pool = offer.pools and offer.pools[name]
  return offer.slots > 0 and (not pool or offer.starts[pool] > 0)
end

local function spend(offer, name)
  local batch = offer.batches and offer.batches[name]
  if batch and batch.free > 0 then batch.free = batch.free - 1; return end
  if batch then batch.free = batch.size - 1 end
  local pool = offer.pools and offer.pools[name]
  if pool then offer.starts[pool] = offer.starts[pool] - 1 end
  offer.slots = offer.slots - 1
end

-- Ends a candidate that must not start. Returns whether it did.
local function endsUnstarted(id, fields, rare, started)
  if fields[8] then
    conclude(id, 'failed', readEnding(id), { error = { name = 'Error', message = fields[8] } })
  elseif rare and rare.cancel and not rare.version then
    conclude(id, 'cancelled', readEnding(id), { error = cancellation() })
  elseif rare and rare.links and rare.links.expires and rare.links.expires <= now and started == 0 then
    conclude(id, 'expired', readEnding(id), { error = expiry(), previous = 'waiting' })
  else
    return false
  end
  return true
end

local function lease(id, started)
  local job = base .. id
  call('SET', job .. ':lock', args.token, 'PX', args.lease)
  call('HSET', job, 'processedOn', nowText, 'ats', started == 1 and '1' or integer(started), 'pb', args.node)
  emit('active', 'jobId', id, 'prev', 'waiting')
end

-- Returns the claimed tasks, their ids, and whether a candidate was passed over for lack of room in its pool.
local function claimAll(offer, room)
  local ids, inList = peekReady(offer.window)
  local claimed, leased, taken = {}, {}, {}
  local starts, passedOver, contiguous = 0, false, true
  local looksAhead = offer.batches or offer.keyed

  for _, id in ipairs(ids) do
    if starts >= room or (offer.slots == 0 and not looksAhead) then break end
    local fields = readForClaim(id)
    local name, started = fields[1], tonumber(fields[6]) or 0
    local rare = name and readRare(id, fields)
    local links = rare and rare.links
    local needsKey = name and not (links and links.key) and (offer.keyed and offer.keyed[name] or links and links.rawKey)
    local take = true

    -- An id without a job is dropped.
    if name and not ((rare or fields[8]) and endsUnstarted(id, fields, rare, started)) then
      if needsKey then
        beginKeying(id)
        rare = readRare(id, fields, true)
      end
      take = needsKey or fits(offer, name)
      if take and (not (links and links.key) or passesKey(id, links.key, started > 0)) then
        if not needsKey then spend(offer, name); starts = starts + 1 end
        lease(id, started + 1)
        leased[#leased + 1] = id
        describe(claimed, id, fields, started + 1, rare)
      end
    end

    if take then
      taken[#taken + 1] = id
      contiguous = contiguous and not passedOver
    elseif offer.slots == 0 and not offer.batches then
      break
    else
      passedOver = true
    end
  end

  removeReady(taken, inList, contiguous)
  callMany('LPUSH', activeKey, leased)
  chargeRate(starts)
  return claimed, leased, passedOver and not taken[1]
end
