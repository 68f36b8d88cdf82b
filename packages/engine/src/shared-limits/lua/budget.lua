--@provides readBudget openGrants closeGrant leasePermit dropPermit budgetRoom
-- A shared limit's budget, in a hash slot of its own.
--
-- A worker is given permits in a grant, which it must use before that expires. Until the worker says how many it used, all
-- count against the rate. Those that it used are logged then, which is no earlier than their tasks started.
-- A permit also has a lock, which is renewed as its task's is, and counts against the concurrency while that lasts.
--@use scripts/base limits/start-log
local openedGrants

-- { concurrency, rateLimit, paused, heldUntil } in force, and `code` and `operator`.
local function readBudget()
  local stored = call('HMGET', Key.budget, 'code', 'operator', 'heldUntil')
  local code, operator, heldUntil = decodeJson(stored[1]), decodeJson(stored[2]) or {}, tonumber(stored[3])
  return { code = code, operator = operator, paused = operator.paused,
    concurrency = operator.concurrency or code and code.concurrency,
    rateLimit = operator.rateLimit or code and code.rateLimit,
    heldUntil = heldUntil and heldUntil > now and heldUntil or nil }
end

-- By id: { count, issuedAt, expiresAt, queue, shard }.
local function openGrants()
  if openedGrants then return openedGrants end
  local stored = call('HGETALL', Key.grants)
  openedGrants = {}
  for at = 1, #stored, 2 do openedGrants[stored[at]] = cmsgpack.unpack(stored[at + 1]) end
  return openedGrants
end

local function closeGrant(budget, id, used)
  call('HDEL', Key.grants, id)
  openGrants()[id] = nil
  if budget.rateLimit and used > 0 then logStarts(Key.budgetStarts, budget.rateLimit, used) end
end

local function leasePermit(id, millis)
  call('SET', base .. id .. Name.lock, args.node, 'PX', integer(millis))
  call('ZADD', Key.permits, integer(now + millis), id)
end

local function dropPermit(id)
  call('DEL', base .. id .. Name.lock)
  if call('ZREM', Key.permits, id) == 0 then call('ZREM', Key.lapsedPermits, id) end
end

-- In an outage every lock lapses. So a permit without one still counts for a moment, in which its worker can renew it.
local function reapPermits()
  local STEP, grace = '1000', math.min(args.lease / 4, 1000)
  callMany('ZREM', Key.lapsedPermits, call('ZRANGE', Key.lapsedPermits, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', STEP))
  for _, id in ipairs(call('ZRANGE', Key.permits, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', STEP)) do
    -- The lease guard renews only the lock.
    local left = call('PTTL', base .. id .. Name.lock)
    if left >= 0 then
      call('ZADD', Key.permits, integer(now + left + 1), id)
    else
      call('ZREM', Key.permits, id)
      call('ZADD', Key.lapsedPermits, integer(now + grace), id)
    end
  end
end

local function rateRoom(budget)
  local limit, unsettled = budget.rateLimit, 0
  for id, grant in pairs(openGrants()) do
    if grant.expiresAt >= now then
      unsettled = unsettled + grant.count
    else
      -- Its worker has not said what it used.
      closeGrant(budget, id, limit and grant.expiresAt + limit.per >= now and grant.count or 0)
    end
  end
  if not limit then return math.huge end
  return logRoom(Key.budgetStarts, { max = limit.max - unsettled, per = limit.per })
end

-- How many permits can be given, and whether it is the rate that bounds them. Then, if they were all given, the
-- milliseconds until time alone might bring another.
local function budgetRoom(budget)
  reapPermits()
  local byRate, rateWait = rateRoom(budget)
  if budget.paused then return 0, false, math.huge end
  if budget.heldUntil then return 0, false, budget.heldUntil - now end
  local places = budget.concurrency and budget.concurrency - call('ZCARD', Key.permits) - call('ZCARD', Key.lapsedPermits)
  if places and places < byRate and byRate > 0 then
    local lapsesAt = math.min(lowestScore(Key.permits) or math.huge, lowestScore(Key.lapsedPermits) or math.huge)
    return math.max(places, 0), false, lapsesAt - now
  end
  if not budget.rateLimit then return byRate, false, math.huge end
  return byRate, true, rateWait or select(2, logRoom(Key.budgetStarts, { max = 0, per = budget.rateLimit.per }))
end
