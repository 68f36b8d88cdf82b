--@provides FEED_LIFE heldByFeeds isShortOfMemory countFeedBytes dropFeed forgetFeedEnd openFeed keepFeedEnd
-- A task's feed: its output, in a list, and a hash that describes it and keeps the task's end for late watchers.
-- Neither goes with the task. The index `feeds` says when tend.lua next looks at each.
--@use scripts/base scripts/memory
local FEED_LIFE, BYTES_PER_FEED, SMALL_END, LOOK_AT_MEMORY_EVERY = 600000, 400, 4096, 64 * 1024
local END_FIELDS = { 'endedAt', 'endBytes', 'state', 'progress', 'result', 'error' }

local function heldByFeeds()
  return tonumber(call('GET', Key.feedBytes)) or 0
end

-- Feeds are written by scripts that may run when Redis is full, so they stop short of that by themselves. The floor is
-- for a Redis that waiting tasks have filled.
local function isShortOfMemory(bytes)
  local held = heldByFeeds()
  if held % LOOK_AT_MEMORY_EVERY + bytes < LOOK_AT_MEMORY_EVERY then return false end
  local limit, used = readMemory()
  return limit > 0 and used + bytes > limit * 3 / 4 and held + bytes > limit / 128
end

local function countFeedBytes(id, bytes)
  call('HINCRBY', Key.feed .. id, 'bytes', integer(bytes))
  call('INCRBY', Key.feedBytes, integer(bytes))
end

-- Returns whether there was one.
local function dropFeed(id)
  if call('ZREM', Key.feeds, id) == 0 then return false end
  local bytes = tonumber(call('HGET', Key.feed .. id, 'bytes')) or 0
  call('UNLINK', Key.feed .. id, Key.output .. id)
  call('ZREM', Key.oldFeeds, id)
  if call('EXISTS', Key.feeds) == 0 then call('DEL', Key.feedBytes) else call('INCRBY', Key.feedBytes, integer(-bytes)) end
  return true
end

local function forgetFeedEnd(id)
  local endedAt, bytes = unpack(call('HMGET', Key.feed .. id, 'endedAt', 'endBytes'))
  if not endedAt then return end
  call('HDEL', Key.feed .. id, unpack(END_FIELDS))
  if bytes then countFeedBytes(id, -bytes) end
end

-- Gives a stored task a feed that has no end. An id can be used again, so `born` says whose feed it is.
local function openFeed(id)
  local name, born = unpack(call('HMGET', base .. id, 'name', 'timestamp'))
  if call('HGET', Key.feed .. id, 'born') == born then
    forgetFeedEnd(id)
    call('ZREM', Key.oldFeeds, id)
  else
    dropFeed(id)
    call('HSET', Key.feed .. id, 'name', name, 'born', born)
    countFeedBytes(id, BYTES_PER_FEED)
  end
  call('ZADD', Key.feeds, integer(now + FEED_LIFE), id)
end

-- `ending` has `result` (text) or `error` (a table).
local function keepFeedEnd(id, state, ending)
  openFeed(id)
  local fields, bytes = { 'endedAt', nowText, 'state', state }, 0
  local texts = { progress = call('HGET', base .. id, 'progress') or nil, result = ending.result,
    error = ending.error and cjson.encode(ending.error) }
  for field, text in pairs(texts) do
    fields[#fields + 1] = field
    fields[#fields + 1] = text
    bytes = bytes + #text
  end
  -- Its end is then known only for as long as retention keeps it.
  if bytes > SMALL_END and isShortOfMemory(bytes) then return call('HSET', Key.feed .. id, 'endedAt', nowText) end
  call('HSET', Key.feed .. id, 'endBytes', integer(bytes), unpack(fields))
  countFeedBytes(id, bytes)
end
