--@provides bookOf startBook findChild childId outcomesKey statesOf childState isEndNoted openCount setChild noteChild flushBooks
-- A shard's book of a fan-out: how many children were written here, and the state and outcome of each, by index.
--
-- States are a letter for each index, in pages, and outcomes are in a small hash for each page. A capital says that the
-- outcome found no room. A child that has moved to its key's shard is a stray there: its end is carried to the book that it
-- was written in, so that one book counts it, and here it has only a mark.
--@use scripts/base fan-out/child-id
local LETTERS = { open = 'o', completed = 'c', failed = 'f', cancelled = 'x', expired = 'e' }
local STATES = { [111] = 'open', [99] = 'completed', [102] = 'failed', [120] = 'cancelled', [101] = 'expired',
  [67] = 'completed', [70] = 'failed', [88] = 'cancelled', [69] = 'expired' }
local NOT_HERE, ENDED_STRAY = '.', 's'
local OUTCOME_OVERHEAD = 8
local byte, sub = string.byte, string.sub
local loadedBooks = {}

local function wrap(family, record)
  return { family = family, record = record, counts = record.counts, pages = {} }
end

-- Returns false if the shard has none. `record` is what is stored, once `isChanged` is set.
local function bookOf(family)
  if loadedBooks[family] == nil then
    local packed = call('GET', Key.fanOutBook .. family)
    loadedBooks[family] = packed and wrap(family, cmsgpack.unpack(packed))
  end
  return loadedBooks[family]
end

-- `suffix` is how the ids of this shard end, and `room` the bytes that it may keep of outcomes.
local function startBook(family, id, suffix, room)
  loadedBooks[family] = wrap(family, { id = id, suffix = suffix, room = room, bytes = 0, pages = 0, cancels = 0, changedAt = now,
    reportedAt = now, counts = { total = 0, completed = 0, failed = 0, cancelled = 0, expired = 0 } })
  loadedBooks[family].isChanged = true
  call('HSET', Key.meta, 'drover.fanOuts', '1')
  return loadedBooks[family]
end

-- Returns a child's book and index, or nothing for any other task.
local function findChild(id)
  local book = mayBeChild(id) and bookOf(sub(id, 7, 25))
  if book then return book, tonumber(sub(id, 1, 6), 16) end
end

local function childId(book, index)
  return string.format('%06x', index) .. book.family .. book.record.suffix
end

local function outcomesKey(book, number)
  return Key.fanOutOutcomes .. book.family .. ':' .. integer(number)
end

local function loadPage(book, number)
  local states = call('HGET', Key.fanOutStates .. book.family, integer(number)) or string.rep(NOT_HERE, Shared.CHILDREN_PER_PAGE)
  book.pages[number] = { states = states, stored = states, outcomes = {} }
  return book.pages[number]
end

local function statesOf(book, number)
  return (book.pages[number] or loadPage(book, number)).states
end

-- Returns 'open', a final state, or nil if no child with this index was written here.
local function childState(book, index)
  local slot = index % Shared.CHILDREN_PER_PAGE
  return STATES[byte(statesOf(book, (index - slot) / Shared.CHILDREN_PER_PAGE), slot + 1)]
end

-- Whether this shard has seen the end of the child, be it a stray or not.
local function isEndNoted(book, index)
  local slot = index % Shared.CHILDREN_PER_PAGE
  local letter = sub(statesOf(book, (index - slot) / Shared.CHILDREN_PER_PAGE), slot + 1, slot + 1)
  return letter ~= LETTERS.open and letter ~= NOT_HERE
end

local function openCount(counts)
  return counts.total - counts.completed - counts.failed - counts.cancelled - counts.expired
end

local function writePageOutcomes(book, number, page)
  if page.outcomes[1] then call('HSET', outcomesKey(book, number), unpack(page.outcomes)); page.outcomes = {} end
end

local function forgetChildOutcome(book, number, page, slot)
  writePageOutcomes(book, number, page)
  local size = call('HSTRLEN', outcomesKey(book, number), slot)
  if call('HDEL', outcomesKey(book, number), slot) == 1 then book.record.bytes = book.record.bytes - size - OUTCOME_OVERHEAD end
end

-- `text` is its result, or its error as JSON. An end that follows another takes its place, so a child counts once.
local function setChild(book, index, state, text)
  local slot = index % Shared.CHILDREN_PER_PAGE
  local number, record, counts = (index - slot) / Shared.CHILDREN_PER_PAGE, book.record, book.counts
  local page = book.pages[number] or loadPage(book, number)
  local states, letter = page.states, LETTERS[state]
  local before = STATES[byte(states, slot + 1)]
  if not before then
    counts.total, record.pages = counts.total + 1, math.max(record.pages, number + 1)
  elseif before ~= 'open' then
    counts[before] = counts[before] - 1
    forgetChildOutcome(book, number, page, integer(slot))
  end
  if state ~= 'open' then counts[state] = counts[state] + 1 end
  if text and text ~= '' then
    local bytes, outcomes = record.bytes + #text + OUTCOME_OVERHEAD, page.outcomes
    if bytes <= record.room then
      local count = #outcomes
      record.bytes, outcomes[count + 1], outcomes[count + 2] = bytes, string.format('%d', slot), text
    else
      letter = string.upper(letter)
    end
  end
  page.states = sub(states, 1, slot) .. letter .. sub(states, slot + 2)
  book.isChanged, book.hasNews = true, true
end

local function noteStray(book, id, index, state, text)
  if not childState(book, index) then
    local slot = index % Shared.CHILDREN_PER_PAGE
    local page = book.pages[(index - slot) / Shared.CHILDREN_PER_PAGE]
    page.states = sub(page.states, 1, slot) .. (state == 'open' and NOT_HERE or ENDED_STRAY) .. sub(page.states, slot + 2)
  end
  call('HSET', Key.fanOutStrays .. book.family, id, state .. ' ' .. nowText)
  call('HSET', Key.fanOutStrayOutcomes .. book.family, id, text or '')
  book.isChanged, book.hasNews = true, true
end

-- Notes that a task has ended or is 'open' again, if it is a child. Returns whether its book should be tended now.
local function noteChild(id, state, text)
  local book, index = findChild(id)
  if not book then return false end
  local record = book.record
  if childState(book, index) and sub(id, 26) == record.suffix then
    setChild(book, index, state, text)
  else
    noteStray(book, id, index, state, text)
  end
  -- The head settles by what the books last said, so it must hear at once of a retry, as of the last end.
  local bearsOnSettling = state == 'open' or record.isClosed and openCount(book.counts) == 0
  if bearsOnSettling or now >= record.reportedAt + Shared.PROGRESS_EVERY then
    book.isUrgent, record.reportedAt = true, now
  end
  return book.isUrgent
end

local function flushPage(book, number, page)
  writePageOutcomes(book, number, page)
  if page.states == page.stored then return end
  local field = integer(number)
  call('HSET', Key.fanOutStates .. book.family, field, page.states)
  local isOpen, wasOpen = string.find(page.states, 'o', 1, true), string.find(page.stored, 'o', 1, true)
  if isOpen and not wasOpen then call('ZADD', Key.fanOutOpenPages .. book.family, field, field) end
  if wasOpen and not isOpen then call('ZREM', Key.fanOutOpenPages .. book.family, field) end
  page.stored = page.states
end

local function flushBooks()
  for family, book in pairs(loadedBooks) do
    if book and book.isChanged then
      local record = book.record
      for number, page in pairs(book.pages) do flushPage(book, number, page) end
      if book.isUrgent or book.hasNews and not record.isDue then
        call('ZADD', Key.fanOuts, 'LT', integer(book.isUrgent and now or now + Shared.PROGRESS_EVERY), record.id)
        record.isDue = true
      end
      if book.hasNews then record.changedAt = now end
      call('SET', Key.fanOutBook .. family, cmsgpack.pack(record))
      book.isChanged, book.hasNews, book.isUrgent = false, false, false
    end
  end
end
