--@provides visitEvenly readKind keyAwaiting readKeyLoad readShardRoom
-- What stands between a shard's waiting tasks and their start. admin/obstacles.ts has the shapes.
--@use scripts/base limits/key-holds limits/keys limits/limiter limits/rate-room queues/queue tasks/state

-- Calls visit(id, weight) for each of the first `size` in a list or sorted set or, if those are more than `most`, for that
-- many at even steps. A long list is slow to index, so there the first ones stand for all.
local function visitEvenly(command, key, size, most, visit)
  local count = math.min(size, most)
  if count == 0 then return end
  if count == size or command == 'LRANGE' then
    local first = command == 'LRANGE' and -count or 0
    for _, id in ipairs(call(command, key, first, first + count - 1)) do visit(id, size / count) end
    return
  end
  for step = 0.5, count do
    local rank = integer(step * size / count)
    visit(call(command, key, rank, rank)[1], size / count)
  end
end

local limitOfName = {}

-- What a node needs to run the task, and its shared limit. Nil if it is gone.
local function readKind(id)
  local name, version, needs = unpack(redis.pcall('HMGET', base .. id, 'name', 'd.version', 'd.needs'))
  if not name then return nil end
  if limitOfName[name] == nil then limitOfName[name] = call('HGET', Key.settings, 'limited:' .. name) end
  return { task = name, version = tonumber(version), fingerprint = needs or nil, limit = limitOfName[name] or nil }
end

-- The key that a delayed task has yet to pass, if any.
local function keyAwaiting(id)
  local key = (decodeJson(redis.pcall('HMGET', base .. id, 'd.links')[1]) or {}).key
  return key and not admittedPlace(id, key) and key or nil
end

-- It looks at `most` of the tasks that the key has let through.
local function readKeyLoad(key, most)
  local limits, admitted = limitsOf(key), call('ZCARD', Key.admitted .. key)
  local running, resting = 0, 0
  visitEvenly('ZRANGE', Key.admitted .. key, admitted, most, function(id, weight)
    local state = stateOf(id)
    if state == 'running' then
      -- One whose worker has died is about to be ready again.
      running = running + weight * call('EXISTS', base .. id .. Name.lock)
    elseif state ~= 'waiting' then
      resting = resting + weight
    end
  end)
  running, resting = math.floor(running + 0.5), math.floor(resting + 0.5)
  local firstHeld = call('ZRANGE', Key.held .. key, 0, 0)[1]
  local heldSince = firstHeld and tonumber(call('ZSCORE', Key.parked, firstHeld))
  local first = firstHeld or call('ZRANGE', Key.admitted .. key, -1, -1)[1]
  local limiter = keyLimiter(key)
  return { key = key, held = call('ZCARD', Key.held .. key), ready = math.max(0, admitted - running - resting),
    running = running, resting = resting, kind = first and readKind(first), concurrency = limits.concurrency,
    ordered = limits.ordered or nil, paused = limits.paused or nil, heldUntil = keyHeldUntil(key),
    heldFor = heldSince and now - heldSince, rate = limiter and readRate(limiter) }
end

-- The shard's own limits, and who runs its tasks, going by `most` of those.
local function readShardRoom(most)
  local running, leases, orphans = call('LLEN', Key.active), {}, 0
  visitEvenly('LRANGE', Key.active, running, most, function(id, weight)
    local node = redis.pcall('HMGET', base .. id, 'pb')[1] or ''
    local lock = call('GET', base .. id .. Name.lock)
    if not lock then
      orphans = orphans + weight
    elseif string.find(lock, Shared.HANDOVER_LOCK, 1, true) ~= 1 then
      leases[node] = (leases[node] or 0) + weight
    end
  end)
  local holders = {}
  for node, count in pairs(leases) do holders[#holders + 1] = { node = node, count = math.floor(count + 0.5) } end

  local limiter, windowLeft = queueLimiter(), call('PTTL', Key.limiter)
  -- A hold fills the counter, which then says nothing of the rate.
  if limiter and queue.heldUntil then limiter.counter = nil end
  return { now = now, running = running, orphans = math.floor(orphans + 0.5), holders = holders,
    concurrency = queue.concurrency, rate = limiter and readRate(limiter),
    -- Every stock worker sets this key again as it expires, and Drover never does.
    hasStockWorker = call('EXISTS', Key.stalledCheck) == 1,
    stockWindowEnds = not limiter and not queue.heldUntil and windowLeft > 0 and now + windowLeft or nil }
end
