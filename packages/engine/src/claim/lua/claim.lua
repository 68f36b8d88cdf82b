--@provides readCandidate appendClaim startCounts claimAll
-- Leases ready tasks to a worker, no more than it can start.
--
-- An id whose job is gone is dropped.
-- An offer has `slots`, `window` (how many candidates to look at), and for tasks by name: `keyed` (a set), `pools`
-- (an index into `starts`, each pool's free capacity) and `batches` ({ size, free }: `free` more can join an open one).
--@use scripts/base claim/candidates claim/slow-path queues/queue

-- Returns a Candidate. `data` is the name of that field, or '' to leave it out.
local function readCandidate(id, job, data)
  if queue.hasLargeRuns and redis.pcall('HEXISTS', job, 'd.version') == 1
    and call('HSTRLEN', job, 'data') >= Shared.LARGE_FOR_A_TURN then
    data = ''
  end
  if isOurs(id, false) then
    local fields = redis.pcall('HMGET', job, 'name', data, 'opts', 'timestamp', 'd.due', 'ats', 'd.links')
    if not fields[Candidate.options] or isOurs(id, fields[Candidate.options]) then return fields end
    queue.hasLentIds = call('HSET', Key.meta, 'drover.lentIds', '1')
  end
  return redis.pcall('HMGET', job, 'name', data, 'opts', 'timestamp', 'd.due', 'ats', 'd.links', 'defa', 'rjk')
end

-- Appends a Claim to the flat list `claimed`.
local function appendClaim(claimed, id, candidate, started, extras)
  local at = #claimed
  claimed[at + Claim.id] = id
  claimed[at + Claim.name] = candidate[Candidate.name]
  claimed[at + Claim.data] = candidate[Candidate.data] or ''
  claimed[at + Claim.options] = candidate[Candidate.options] or '{}'
  claimed[at + Claim.enqueuedAt] = candidate[Candidate.enqueuedAt]
  claimed[at + Claim.dueAt] = candidate[Candidate.dueAt]
  claimed[at + Claim.started] = started
  claimed[at + Claim.extras] = extras
end

local function startCounts(claimed)
  local counts = {}
  for index = 1, #claimed / Claim.SIZE do counts[index] = claimed[(index - 1) * Claim.SIZE + Claim.started] end
  return counts
end

local function lease(id, job, started)
  call('SET', job .. Name.lock, args.token, 'PX', args.lease)
  call('HSET', job, 'processedOn', nowText, 'ats', started == 1 and '1' or integer(started), 'pb', args.node)
  emit('active', 'jobId', id, 'prev', 'waiting')
end

-- Returns the claimed tasks, their ids, whether nothing could be taken for lack of room, whether candidates remain,
-- and how many of the claims will start.
local function claimAll(offer, room, mayHaveListed)
  -- One beyond the window tells whether there are more.
  local ids, inList = call('ZRANGE', Key.prioritized, '0', integer(offer.window)), nil
  local listed = mayHaveListed and call('LRANGE', Key.wait, integer(-offer.window - 1), '-1')
  if listed and listed[1] or isAdopted and not areOurs(ids) then
    ids, inList = slowPath().mergeCandidates(ids, listed or {}, offer)
  end
  local claimed, leased, taken = {}, {}, {}
  local starts, bytes, passedOver, contiguous = 0, 0, false, true
  local isPlainOffer = not (offer.batches or offer.keyed or offer.pools)

  for index = 1, math.min(#ids, offer.window) do
    if starts >= room or bytes >= Shared.MAX_CALL_BYTES or (offer.slots == 0 and not (offer.batches or offer.keyed)) then
      break
    end
    local id = ids[index]
    local job = base .. id
    -- Once one has not fitted, the next may not either, so its data is read only if it does.
    local candidate = readCandidate(id, job, passedOver and '' or 'data')
    local started = candidate[Candidate.started] and tonumber(candidate[Candidate.started]) or 0
    local verdict, extras = 'start', false
    if not candidate[Candidate.name] then
      verdict = 'gone'
    elseif isPlainOffer and not (candidate[Candidate.started] or candidate[Candidate.links]
      or candidate[Candidate.deferredFailure] or candidate[Candidate.repeats]) then
      offer.slots = offer.slots - 1
    else
      verdict, extras = slowPath().screen(offer, id, candidate, started)
    end

    if verdict == 'start' or verdict == 'key' then
      if verdict == 'start' then starts = starts + 1 end
      if passedOver and not (extras and extras.inputSize) then candidate[Candidate.data] = call('HGET', job, 'data') end
      lease(id, job, started + 1)
      leased[#leased + 1] = id
      appendClaim(claimed, id, candidate, started + 1, extras)
    end
    if verdict ~= 'pass' then
      bytes = bytes + #(candidate[Candidate.data] or '') + #(candidate[Candidate.options] or '')
      taken[#taken + 1] = id
      contiguous = contiguous and not passedOver
    elseif offer.slots == 0 and not offer.batches then
      break
    else
      passedOver = true
    end
  end

  removeReady(taken, inList, contiguous)
  callMany('LPUSH', Key.active, leased)
  return claimed, leased, passedOver and not taken[1], #ids > #taken, starts
end
