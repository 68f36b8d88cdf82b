--@provides releaseWeight retainFanOut
-- How long a fan-out stays once it has settled.
--
-- It ends pinned, or its own children would push it out of retention. After a while the queue's `keep` takes over. The books
-- of a shard's settled fan-outs also share a budget, past which the oldest go sooner.
--@use scripts/base fan-out/head retention/budget retention/remove
local PINNED_FOR, SPARED_FOR, EVICT_STEP = 3600000, 60000, 20

local function releaseWeight(id, head)
  if call('ZREM', Key.fanOutsSettled, id) == 0 then return end
  call('HINCRBY', Key.kept, 'fanOutBytes', integer(-head.bytes))
  if call('EXISTS', Key.fanOutsSettled) == 0 then call('HDEL', Key.kept, 'fanOutBytes') end
end

local function unpin(id)
  -- An adopted queue's retention sees only tasks that come after those that it has seen.
  local score = isAdopted and nowText or call('HGET', base .. id, 'finishedOn') or nowText
  for _, set in ipairs({ Key.completed, Key.failed }) do call('ZADD', set, 'XX', score, id) end
end

local function evictOldest(shards)
  for _ = 1, EVICT_STEP do
    local held = tonumber(call('HGET', Key.kept, 'fanOutBytes')) or 0
    local oldest, settledAt, newer = unpack(call('ZRANGE', Key.fanOutsSettled, '0', '1', 'WITHSCORES'))
    if not newer or now - settledAt < SPARED_FOR or held <= defaultBudget(held, shards) then return end
    releaseWeight(oldest, readHead(oldest) or { bytes = 0 })
    for _, set in ipairs({ Key.completed, Key.failed, Key.cancelled }) do call('ZREM', set, oldest) end
    deleteJobs({ oldest })
    call('ZADD', Key.fanOuts, 'XX', nowText, oldest)
  end
end

-- A run's fan-out stays for as long as the run lives, which might write it again. Returns whether that must be asked.
local function retainFanOut(id, head, parentLives)
  local isOver = not head.isUnpinned and now >= head.settledAt + math.max(PINNED_FOR, head.keepResult or 0)
  if isOver and head.parent and parentLives ~= false then return parentLives == nil end
  if isOver then unpin(id); head.isUnpinned = true end
  local isPromised = not head.isUnpinned and (head.parent or head.keepResult)
  if not isPromised and call('ZADD', Key.fanOutsSettled, 'NX', integer(head.settledAt), id) == 1 then
    call('HINCRBY', Key.kept, 'fanOutBytes', integer(head.bytes))
  end
  writeHead(id, head)
  evictOldest(head.shards)
  return false
end
