--@provides appendEmitted
-- Adds what a running task has emitted to its output, as far as the limits allow.
--@use scripts/base encryption/sealed feeds/feed feeds/output feeds/room queues/queue
local BYTES_PER_ENTRY = 8
local INLINE_PER_TASK, inlineRoom = 16 * 1024, Shared.NEWS_WINDOW / 4

local function cutAt(entry, reason)
  return string.match(entry, '^%S+') .. ' !' .. reason
end

-- By how much sealing has made an entry longer, which the limit does not count.
local function overheadOf(entry)
  local first, last = findSealed(entry)
  return first and last - first + 1 - plainSize(entry, first, last) or 0
end

-- Returns the entries to store, their bytes, whether the last of them says that the output is cut, and their overhead.
local function admit(entries, room)
  local admitted, bytes, overhead = {}, 0, 0
  for index, entry in ipairs(entries) do
    local its = overheadOf(entry)
    if bytes - overhead + #entry - its + BYTES_PER_ENTRY > room then entry, its = cutAt(entry, 'limit'), 0 end
    admitted[index], bytes, overhead = entry, bytes + #entry + BYTES_PER_ENTRY, overhead + its
    if string.find(entry, '^%S+ !') then return admitted, bytes, true, overhead end
  end
  return admitted, bytes, false, overhead
end

-- Small values go in the notice, which spares their watchers a read.
local function tellEntries(id, entries, bytes, from)
  if not queue.news then return end
  if bytes > math.min(INLINE_PER_TASK, inlineRoom) then return tellFollowers(id) end
  inlineRoom = inlineRoom - bytes
  tellFollowers(id, { id = id, after = cursorAt(Key.output .. id, from), from = from, entries = entries, bytes = bytes })
end

-- For a run's first values. Returns whether any can be stored.
local function beginOutput(id, run)
  if call('HGET', base .. id, 'd.feed') == 'memory' then return false end
  local hasRoom = canOpenFeed(id)
  call('HSET', base .. id, 'd.feed', hasRoom and 'output' or 'memory')
  call('SADD', Key.noted, id)
  if not hasRoom then
    tellFollowers(id)
    return false
  end
  openFeed(id)
  call('HSET', Key.feed .. id, 'run', run)
  return true
end

local function appendEmitted(id, emitted)
  local feed, run = Key.feed .. id, string.match(emitted[1], '^%d+-%d+')
  if call('HGET', feed, 'run') ~= run and not beginOutput(id, run) then return end
  local held, wasCut, heldOverhead = unpack(call('HMGET', feed, 'bytes', 'isCut', 'overhead'))
  if wasCut then return end
  local entries, bytes, isCut, overhead = admit(emitted, Shared.MAX_EMITTED_BYTES - held + (heldOverhead or 0))
  if isShortOfMemory(bytes) then entries, bytes, isCut, overhead = admit({ cutAt(emitted[1], 'memory') }, math.huge) end
  local from = call('LLEN', Key.output .. id)
  callMany('RPUSH', Key.output .. id, entries)
  if from == 0 then call('PEXPIRE', Key.output .. id, UNTENDED_LIFE) end
  countFeedBytes(id, bytes)
  if overhead > 0 then call('HINCRBY', feed, 'overhead', integer(overhead)) end
  if isCut then call('HSET', feed, 'isCut', '1') end
  tellEntries(id, entries, bytes, from)
end
