--@provides tendFeeds
-- Removes the feeds of tasks that are gone, and the oldest of those that ended long ago if all pass their budget.
--@use scripts/base feeds/feed feeds/room retention/budget
local FEEDS_PER_STEP = 250

-- A task lives on in the outcome that `keepResult` keeps.
local function timesOf(id)
  local key = call('EXISTS', base .. id) == 1 and base .. id or Key.keptOutcome .. id
  return unpack(redis.pcall('HMGET', key, 'timestamp', 'finishedOn'))
end

local function tendFeed(id)
  local born, endedAt, life = unpack(call('HMGET', Key.feed .. id, 'born', 'endedAt', 'life'))
  local timestamp, finishedOn = timesOf(id)
  local isKept = born and timestamp == born
  if isKept and not finishedOn then return openFeed(id) end
  -- Another client has ended or removed it, and nobody knows when.
  if born and not isKept and not endedAt and not call('ZSCORE', Key.oldFeeds, id) then
    call('HSET', Key.feed .. id, 'endedAt', nowText)
    endedAt = now
  end
  local since = tonumber(isKept and finishedOn or endedAt) or 0
  local keptUntil = since + (tonumber(life) or FEED_LIFE)
  -- A brief one waits for a watcher that has yet to read it.
  if life and call('HEXISTS', Key.followers, id) == 1 then keptUntil = math.min(now + life, since + FEED_LIFE) end
  if keptUntil > now then return tendFeedAt(id, keptUntil) end
  if not isKept or call('EXISTS', Key.output .. id) == 0 then return dropFeed(id) end
  forgetFeedEnd(id)
  call('ZADD', Key.oldFeeds, integer(since), id)
  tendFeedAt(id, now + FEED_LIFE / 2)
end

local function keepToBudget(shards)
  local oldest = call('ZRANGE', Key.oldFeeds, '0', integer(FEEDS_PER_STEP - 1))
  local budget = oldest[1] and defaultBudget(heldByFeeds(), shards)
  for _, id in ipairs(oldest) do
    if heldByFeeds() <= budget then return false end
    if not dropFeed(id) then call('ZREM', Key.oldFeeds, id) end
  end
  return #oldest == FEEDS_PER_STEP
end

-- One bounded step. `shards` is how many the queue has. Returns whether there is more to do.
local function tendFeeds(shards)
  local due = call('ZRANGE', Key.feeds, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', integer(FEEDS_PER_STEP))
  for _, id in ipairs(due) do tendFeed(id) end
  return keepToBudget(shards) or #due == FEEDS_PER_STEP
end
