-- Decides on a candidate that is not a plain task on its first run, or that needs more than a slot.
--@use tasks/withdraw
--@use limits/key-gate
--@use runs/stopped-run

-- What only some tasks have. `fields` are from readForClaim().
local function readRare(id, fields, needsKey)
  if not (fields[6] or fields[7] or fields[9] or needsKey) then return false end
  local more = fields[6] and call('HMGET', base .. id, 'atm', 'd.cancel', 'd.lost', 'd.version', 'd.readyAt',
    'd.setbacks') or {}
  return { links = decodeJson(fields[7]), needsKey = needsKey or nil, repeats = fields[9] or nil, attempts = tonumber(more[1]),
    cancel = more[2] and true or nil, lost = tonumber(more[3]), version = tonumber(more[4]), readyAt = tonumber(more[5]),
    setbacks = tonumber(more[6]) }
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
    local task = readEnding(id)
    flagIfStopped(id, task, fields[8])
    conclude(id, 'failed', task, { error = { name = 'Error', message = fields[8] } })
  elseif rare and rare.cancel and not rare.version then
    conclude(id, 'cancelled', readEnding(id), { error = cancellation() })
  elseif rare and rare.links and rare.links.expires and rare.links.expires <= now and started == 0 then
    conclude(id, 'expired', readEnding(id), { error = expiry(), previous = 'waiting' })
  else
    return false
  end
  return true
end

-- Returns 'start', 'key' (lease it only to be keyed), 'gone' (it has ended or is held) or 'pass'; and its rare fields.
local function screen(offer, id, fields, started)
  local name, rare = fields[1], readRare(id, fields)
  if endsUnstarted(id, fields, rare, started) then return 'gone' end
  local links = rare and rare.links or {}
  if not links.key and (links.rawKey or offer.keyed and offer.keyed[name]) then
    beginKeying(id)
    return 'key', readRare(id, fields, true)
  end
  if not fits(offer, name) then return 'pass' end
  if links.key and not passesKey(id, links.key, started > 0) then return 'gone' end
  spend(offer, name)
  return 'start', rare
end
