--@provides readCandidate appendClaim laterStarts claimAll
-- Leases ready tasks to a worker: as many as it can start, and then a few that it expects to start soon.
--
-- An id whose job is gone is dropped.
-- An offer has `slots`, `window` (how many candidates to look at), and for tasks by name: `keyed` (a set), `pools`
-- (an index into `starts`, each pool's free capacity) and `batches` ({ size, free }: `free` more can join an open one).
-- It may ask to `prefetch` that many more, among the names in the set `quick`. For `limited`, see shared-limits/gate.
--@use scripts/base claim/candidates claim/slow-path queues/queue

-- Returns a Candidate. `data` is the name of that field, or '' to leave it out.
local function readCandidate(id, job, data)
  if queue.hasLargeRuns and redis.pcall('HEXISTS', job, 'd.version') == 1
    and call('HSTRLEN', job, 'data') >= Shared.LARGE_FOR_A_TURN then
    data = ''
  end
  if isOurs(id, false) then
    local fields = redis.pcall('HMGET', job, 'name', data, 'opts', 'timestamp', 'd.due', 'ats', 'd.links')
    if fields[Candidate.links] == Shared.CHILD_LINKS then fields[Candidate.links] = false end
    if not fields[Candidate.options] or isOurs(id, fields[Candidate.options]) then return fields end
    queue.hasLentIds = call('HSET', Key.meta, 'drover.lentIds', '1')
  end
  return redis.pcall('HMGET', job, 'name', data, 'opts', 'timestamp', 'd.due', 'ats', 'd.links', 'defa', 'rjk')
end

-- Appends a Claim to the flat list `claimed`, whose length is `at`.
local function appendClaim(claimed, at, id, candidate, started, extras)
  claimed[at + Claim.id] = id
  claimed[at + Claim.name] = candidate[Candidate.name]
  claimed[at + Claim.data] = candidate[Candidate.data] or ''
  claimed[at + Claim.options] = candidate[Candidate.options] or '{}'
  claimed[at + Claim.enqueuedAt] = candidate[Candidate.enqueuedAt]
  claimed[at + Claim.dueAt] = candidate[Candidate.dueAt]
  claimed[at + Claim.started] = started
  claimed[at + Claim.extras] = extras
end

-- By id, the counts of starts that are above 1.
local function laterStarts(claimed)
  local counts = {}
  for at = 0, #claimed - 1, Claim.SIZE do
    if claimed[at + Claim.started] > 1 then counts[claimed[at + Claim.id]] = claimed[at + Claim.started] end
  end
  return counts
end

local function lease(id, job, started)
  call('SET', job .. Name.lock, args.token, 'PX', args.lease)
  call('HSET', job, 'processedOn', nowText, 'ats', started == 1 and '1' or integer(started), 'pb', args.node)
  emit('active', 'jobId', id, 'prev', 'waiting')
end

-- A task that waits in a worker must hold nothing that is limited, and must be free to run again after a crash.
local function allowsPrefetch()
  return not (isAdopted or queue.concurrency or queue.rateMax) and call('HGET', Key.meta, 'drover.onOrphan') ~= 'fail'
end

-- Returns the claimed tasks, their ids, whether nothing could be taken for lack of room, whether candidates remain,
-- how many of the claims will start, and how many at their end are prefetched.
local function claimAll(offer, room, mayHaveListed)
  local prefetch = offer.prefetch and allowsPrefetch() and offer.prefetch or 0
  local window = offer.window + prefetch
  -- One beyond the window tells whether there are more.
  local ids, inList = call('ZRANGE', Key.prioritized, '0', integer(window)), nil
  local listed = mayHaveListed and call('LRANGE', Key.wait, integer(-offer.window - 1), '-1')
  if listed and listed[1] or isAdopted and not areOurs(ids) then
    ids, inList = slowPath().mergeCandidates(ids, listed or {}, offer)
    prefetch, window = 0, offer.window
  end
  local claimed, leased, taken, leasedCount, takenCount = {}, {}, {}, 0, 0
  local starts, prefetched, bytes, passedOver, contiguous = 0, 0, 0, false, true
  local isPlainOffer = not (offer.batches or offer.keyed or offer.pools or offer.limited)

  for index = 1, math.min(#ids, window) do
    if starts >= room or bytes >= Shared.MAX_CALL_BYTES
      or offer.slots == 0 and prefetched == prefetch and (prefetched > 0 or not (offer.batches or offer.keyed)) then
      break
    end
    local id = ids[index]
    local job = base .. id
    -- Once one has not fitted, the next may not either, so its data is read only if it does.
    local candidate = readCandidate(id, job, passedOver and '' or 'data')
    local started = candidate[Candidate.started] and tonumber(candidate[Candidate.started]) or 0
    local isPlain = not (candidate[Candidate.started] or candidate[Candidate.links]
      or candidate[Candidate.deferredFailure] or candidate[Candidate.repeats])
    local verdict, extras = 'pass', false
    if not candidate[Candidate.name] then
      verdict = 'gone'
    elseif prefetched == 0 and not (isPlainOffer and isPlain) then
      verdict, extras = slowPath().screen(offer, id, candidate, started)
    elseif offer.slots > 0 then
      verdict, offer.slots = 'start', offer.slots - 1
    end

    if verdict == 'pass' and prefetched < prefetch and not passedOver and offer.quick[candidate[Candidate.name]]
      and #(candidate[Candidate.data] or '') <= Shared.MAX_PREFETCHED_BYTES then
      if isPlain then verdict, extras = 'start', false else verdict, extras = slowPath().screenPrefetch(id, candidate, started) end
      -- Nothing may start before it, so whatever follows is prefetched too.
      if verdict == 'start' then prefetched, offer.slots, offer.batches = prefetched + 1, 0, nil end
    end

    if verdict == 'start' or verdict == 'key' then
      if verdict == 'start' then starts = starts + 1 end
      if passedOver and not (extras and extras.inputSize) then candidate[Candidate.data] = call('HGET', job, 'data') end
      lease(id, job, started + 1)
      appendClaim(claimed, leasedCount * Claim.SIZE, id, candidate, started + 1, extras)
      leasedCount = leasedCount + 1
      leased[leasedCount] = id
    end
    if verdict ~= 'pass' then
      bytes = bytes + #(candidate[Candidate.data] or '') + #(candidate[Candidate.options] or '')
      takenCount = takenCount + 1
      taken[takenCount] = id
      contiguous = contiguous and not passedOver
    elseif offer.slots == 0 and not offer.batches then
      break
    else
      passedOver = true
    end
  end

  removeReady(taken, inList, contiguous)
  callMany('LPUSH', Key.active, leased)
  return claimed, leased, passedOver and not taken[1], #ids > #taken, starts, prefetched
end
