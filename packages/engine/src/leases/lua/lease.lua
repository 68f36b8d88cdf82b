--@provides holdsLease renewLease leaveActive
-- A claim is BullMQ's lock: a token under `<job>:lock` that expires.
--@use scripts/base

-- `lock` is the lock's value now, and `started` the task's count of starts at the claim. A lease that lapsed, as all do
-- in a long outage, still holds as long as nobody has rescued the task.
local function holdsLease(id, token, started, lock)
  if lock then return lock == token end
  -- A claim that is undone gives its count back, so the next can have the same. The token begins with the claimant.
  local storedStarts, node = unpack(redis.pcall('HMGET', base .. id, 'ats', 'pb'))
  return tonumber(storedStarts) == started and node == string.match(token, '^[^:]*')
    and call('LPOS', Key.active, id, 'RANK', '-1') ~= false
end

-- Makes a lease that still holds last args.lease milliseconds from now. Returns whether it held.
local function renewLease(id, token, started)
  local lockKey = base .. id .. Name.lock
  return holdsLease(id, token, started, call('GET', lockKey)) and call('SET', lockKey, token, 'PX', args.lease) and true
end

-- The oldest claims are at the tail.
local function leaveActive(id)
  return call('LREM', Key.active, '-1', id) == 1
end
