--@provides listsInOrder gatherList
-- The list in which a BullMQ queue's jobs of no priority wait. `prefix` is that of the queue, which may be a parent's.
--
-- BullMQ 6 always uses `wait`. BullMQ 5 uses `paused` during a pause, and renames one over the other to pause and to
-- resume, which drops whatever the other holds. So a queue must never have both.
local MAX_MOVED = 4000

local function ageOfNext(prefix, list)
  local id = redis.call('LRANGE', list, '-1', '-1')[1]
  return id and tonumber(redis.pcall('HMGET', prefix .. id, 'timestamp')[1]) or 0, tonumber(id) or 0
end

-- Both lists, in the order of service: the one whose next job is older comes first.
local function listsInOrder(prefix)
  local wait, paused = prefix .. Name.wait, prefix .. Name.paused
  local waitTime, waitNumber = ageOfNext(prefix, wait)
  local pausedTime, pausedNumber = ageOfNext(prefix, paused)
  if waitTime < pausedTime or waitTime == pausedTime and waitNumber < pausedNumber then return wait, paused end
  return paused, wait
end

-- Moves some of the list `from` to the other.
local function joinLists(prefix, from)
  local first, second = listsInOrder(prefix)
  if from == second then
    redis.call('LPUSH', first, unpack(redis.call('RPOP', second, MAX_MOVED)))
  else
    redis.call('RPUSH', second, unpack(redis.call('LPOP', first, MAX_MOVED)))
  end
end

-- BullMQ 6 does not count what is in `paused`, so its queues are left in `wait` until BullMQ 5 shows itself.
local function usesPausedList(prefix)
  local meta = redis.call('HMGET', prefix .. Name.meta, 'paused', 'version')
  local major = tonumber(string.match(meta[2] or '', '^bullmq:(%d+)')) or 5
  return meta[1] and (major < 6 or redis.call('EXISTS', prefix .. Name.paused) == 1)
end

-- Brings the jobs together where they belong. Returns that list, and whether this one step was enough.
local function gatherList(prefix)
  local home, other = prefix .. Name.wait, prefix .. Name.paused
  if usesPausedList(prefix) then home, other = other, home end
  local elsewhere = redis.call('LLEN', other)
  if elsewhere == 0 then return home, true end
  -- The narrowest ACL rules in the docs allow no renaming.
  local atHome, canRename = redis.call('LLEN', home), redis.acl_check_cmd('RENAMENX', other, home)
  if atHome > 0 or not canRename then joinLists(prefix, canRename and atHome < elsewhere and home or other) end
  return home, redis.call('EXISTS', other) == 0 or canRename and redis.call('RENAMENX', other, home) == 1
end
