--@provides readExtras screen screenPrefetch
-- Decides on a candidate that is not a plain task on its first run, or that needs more than a slot.
--@use scripts/base claim/secrets limits/key-gate runs/large-input runs/stopped-run shared-limits/gate tasks/conclude tasks/withdraw

-- What a Claim says of the few tasks that have any of it, or false.
local function readExtras(id, candidate, needsKey)
  local hasStarted, links, repeats = candidate[Candidate.started], candidate[Candidate.links], candidate[Candidate.repeats]
  if not (hasStarted or links or repeats or needsKey) then return false end
  local extras = { links = decodeJson(links), needsKey = needsKey or nil, repeats = repeats or nil }
  if not hasStarted then return extras end
  local attempts, cancel, lost, version, readyAt, setbacks, groups, bounces, began, needs = unpack(call('HMGET', base .. id,
    'atm', 'd.cancel', 'd.lost', 'd.version', 'd.readyAt', 'd.setbacks', 'd.groups', 'd.bounces', 'd.began', 'd.needs'))
  extras.attempts, extras.cancel, extras.lost = tonumber(attempts), cancel and true or nil, tonumber(lost)
  extras.version, extras.readyAt, extras.setbacks = tonumber(version), tonumber(readyAt), tonumber(setbacks)
  extras.groups, extras.bounces, extras.began = decodeJson(groups), tonumber(bounces), tonumber(began)
  if needs or args.secrets then extras.lacks = lackedSecret(base .. id, needs) end
  if version then leaveOutLargeInput(id, candidate, extras) end
  return extras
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
local function endsUnstarted(id, candidate, extras, started)
  local failure = candidate[Candidate.deferredFailure]
  if failure then
    local task = readEnding(id)
    flagIfStopped(id, task, failure)
    conclude(id, 'failed', task, { error = { name = 'Error', message = failure } })
  elseif extras and extras.cancel and not extras.version then
    conclude(id, 'cancelled', readEnding(id), { error = cancellation() })
  elseif extras and extras.links and extras.links.expires and extras.links.expires <= now and started == 0 then
    conclude(id, 'expired', readEnding(id), { error = expiry(), previous = 'waiting' })
  else
    return false
  end
  return true
end

-- Returns 'start', 'key' (lease it only to be keyed), 'gone' (it has ended or is held) or 'pass'; and its extras.
local function screen(offer, id, candidate, started)
  local name, extras = candidate[Candidate.name], readExtras(id, candidate)
  if endsUnstarted(id, candidate, extras, started) then return 'gone' end
  local links = extras and extras.links or {}
  if not links.key and (links.rawKey or offer.keyed and offer.keyed[name]) then
    beginKeying(id)
    return 'key', readExtras(id, candidate, true)
  end
  local limit = offer.limited and offer.limited[name]
  if limit and lacksPermit(id, limit) then return 'gone' end
  if not fits(offer, name) then return 'pass' end
  if links.key and not passesKey(id, links.key, started > 0) then return 'gone' end
  spend(offer, name)
  if limit then spendPermit(limit) end
  return 'start', extras
end

-- Returns 'start' and its extras if it may wait in a worker, or else 'pass'.
local function screenPrefetch(id, candidate, started)
  if started > 0 or candidate[Candidate.deferredFailure] or candidate[Candidate.repeats] then return 'pass' end
  local extras = readExtras(id, candidate)
  local links = extras.links or {}
  -- Each of these links has a rule that takes a claim for a start.
  local isBound = links.key or links.rawKey or links.expires or links.unique or links.series
  if extras.cancel or extras.lost or isBound then return 'pass' end
  return 'start', extras
end
