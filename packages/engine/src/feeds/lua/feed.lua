--@provides FEED_LIFE UNTENDED_LIFE countFeedBytes tendFeedAt dropFeed forgetFeedEnd canOpenFeed openFeed keepFeedEnd
-- A task's feed: its output, in a list, and a hash that describes it and keeps the task's end for late watchers.
-- Neither goes with the task. The index `feeds` says when tend.lua next looks at each.
--@use scripts/base feeds/room
local FEED_LIFE, BRIEF_LIFE, BYTES_PER_FEED, SMALL_END = 600000, 10000, 400, 4096
-- Thirty days. Drover 0.1 knows nothing of feeds, and leaves them behind when it deletes a queue.
local UNTENDED_LIFE = '2592000000'
local END_FIELDS = { 'endedAt', 'life', 'endBytes', 'state', 'progress', 'result', 'error' }

local function countFeedBytes(id, bytes)
  call('HINCRBY', Key.feed .. id, 'bytes', integer(bytes))
  call('INCRBY', Key.feedBytes, integer(bytes))
end

local function tendFeedAt(id, time)
  call('ZADD', Key.feeds, integer(time), id)
  for _, key in ipairs({ Key.feed .. id, Key.output .. id, Key.feeds, Key.oldFeeds, Key.feedBytes }) do
    call('PEXPIRE', key, UNTENDED_LIFE)
  end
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

-- Whether a stored task has a feed, or there is room for one.
local function canOpenFeed(id)
  return call('HGET', Key.feed .. id, 'born') == call('HGET', base .. id, 'timestamp') or not isShortOfMemory(BYTES_PER_FEED)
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
  tendFeedAt(id, now + FEED_LIFE)
end

-- `task` and `ending` are as conclude() has them.
local function keepFeedEnd(id, state, task, ending)
  -- Retention may soon remove it, and there is no room to note each such task.
  if task.feed == 'memory' then
    call('SADD', Key.unheard, task.name)
    call('PEXPIRE', Key.unheard, integer(FEED_LIFE))
  end
  local hasRoom = canOpenFeed(id)
  if not hasRoom and call('HEXISTS', Key.followers, id) == 0 then return end
  openFeed(id)
  -- Only for those who watch it now.
  if not hasRoom then
    call('HSET', Key.feed .. id, 'life', integer(BRIEF_LIFE))
    tendFeedAt(id, now + BRIEF_LIFE)
  end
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
