-- Leases ready tasks to a worker, no more than it can start.
--
-- An id whose job is gone is dropped.
-- An offer has `slots`, `window` (how many candidates to look at), and for tasks by name: `keyed` (a set), `pools`
-- (an index into `starts`, each pool's free capacity) and `batches` ({ size, free }: `free` more can join an open one).
--@use claim/slow-path

-- A reply ends with the task that takes it past this.
local MAX_CLAIM_BYTES = 1000000

local function readForClaim(id, job, data)
  if isOurs(id, false) then
    local fields = redis.pcall('HMGET', job, 'name', data, 'opts', 'timestamp', 'd.due', 'ats', 'd.links')
    if not fields[3] or isOurs(id, fields[3]) then return fields end
    queue.hasLentIds = call('HSET', base .. 'meta', 'drover.lentIds', '1')
  end
  return redis.pcall('HMGET', job, 'name', data, 'opts', 'timestamp', 'd.due', 'ats', 'd.links', 'defa', 'rjk')
end

-- Appends a claimed task to the reply, which is flat to spare a table for each.
local function describe(claimed, id, fields, started, rare)
  local at = #claimed
  claimed[at + 1], claimed[at + 2], claimed[at + 3], claimed[at + 4] = id, fields[1], fields[2] or '', fields[3] or '{}'
  claimed[at + 5], claimed[at + 6], claimed[at + 7], claimed[at + 8] = fields[4], fields[5], started, rare
end

local function startCounts(claimed)
  local counts = {}
  for index = 1, #claimed / 8 do counts[index] = claimed[index * 8 - 1] end
  return counts
end

local function lease(id, job, started)
  call('SET', job .. ':lock', args.token, 'PX', args.lease)
  call('HSET', job, 'processedOn', nowText, 'ats', started == 1 and '1' or integer(started), 'pb', args.node)
  emit('active', 'jobId', id, 'prev', 'waiting')
end

-- Returns the claimed tasks, their ids, whether nothing could be taken for lack of room, whether candidates remain,
-- and how many of the claims will start.
local function claimAll(offer, room, mayHaveListed)
  -- One beyond the window tells whether there are more.
  local ids, inList = call('ZRANGE', prioritizedKey, '0', integer(offer.window)), nil
  local listed = mayHaveListed and call('LRANGE', waitKey, integer(-offer.window - 1), '-1')
  if listed and listed[1] or isAdopted and not areOurs(ids) then ids, inList = seldom().mergeCandidates(ids, listed or {}, offer) end
  local claimed, leased, taken = {}, {}, {}
  local starts, bytes, passedOver, contiguous = 0, 0, false, true
  local isPlainOffer = not (offer.batches or offer.keyed or offer.pools)

  for index = 1, math.min(#ids, offer.window) do
    if starts >= room or bytes >= MAX_CLAIM_BYTES or (offer.slots == 0 and not (offer.batches or offer.keyed)) then break end
    local id = ids[index]
    local job = base .. id
    -- Once one has not fitted, the next may not either, so its data is read only if it does.
    local fields = readForClaim(id, job, passedOver and '' or 'data')
    local started, verdict, rare = fields[6] and tonumber(fields[6]) or 0, 'start', false
    if not fields[1] then
      verdict = 'gone'
    elseif isPlainOffer and not (fields[6] or fields[7] or fields[8] or fields[9]) then
      offer.slots = offer.slots - 1
    else
      verdict, rare = seldom().screen(offer, id, fields, started)
    end

    if verdict == 'start' or verdict == 'key' then
      if verdict == 'start' then starts = starts + 1 end
      if passedOver then fields[2] = call('HGET', job, 'data') end
      lease(id, job, started + 1)
      leased[#leased + 1] = id
      describe(claimed, id, fields, started + 1, rare)
    end
    if verdict ~= 'pass' then
      bytes = bytes + #(fields[2] or '') + #(fields[3] or '')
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
  return claimed, leased, passedOver and not taken[1], #ids > #taken, starts
end
