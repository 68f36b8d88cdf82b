#!lua flags=allow-oom
-- One bounded step of work on this shard's book of fan-out args.id: obeys args.orders, cancels children, and looks for ends
-- that no one has told it of. A repeat is harmless.
--
-- args.family, suffix   see child-ids.ts
-- args.orders           from report.lua: { isClosed, cancels, isRemoved }
-- args.isSharded        a child that is missing may then have moved
-- args.carried          { id, note, … } of the strays that have been carried home
-- args.repairsNow       the last step found children missing that had ended
-- Returns { summary, hasMore, posted, missing = ids, wereCancelled = whether those were to be,
-- strays = { { id, note, text }, … } }. There is no summary if there is no book.
--@use scripts/base fan-out/on-demand fan-out/visits hand-offs/post tasks/withdraw
local CANCEL_PAGES, REPAIR_PAGES, REMOVE_PAGES, REPAIR_EVERY = 1, 2, 1000, 1000
local books, orders, family = fanOutBooks(), args.orders, args.family
local book, answer = books.bookOf(family), { missing = {}, strays = {} }
local openPages = Key.fanOutOpenPages .. family
local strays, strayOutcomes = Key.fanOutStrays .. family, Key.fanOutStrayOutcomes .. family

local function removeSome()
  local keys = {}
  if book then
    local last = book.record.pages - 1
    book.record.pages = math.max(0, book.record.pages - REMOVE_PAGES)
    for number = book.record.pages, last do keys[#keys + 1] = books.outcomesKey(book, number) end
    callMany('UNLINK', nil, keys)
    book.isChanged = book.record.pages > 0
    if book.isChanged then return true end
    call('UNLINK', Key.fanOutBook .. family, Key.fanOutStates .. family, openPages, strays, strayOutcomes)
  end
  if call('EXISTS', Key.fanOutHead .. args.id) == 0 then endVisits(args.id) end
  return false
end

-- Calls `visit` for the children that have not ended in `count` pages from `first`. Returns the next page, if any.
local function visitOpen(first, count, visit)
  local numbers = call('ZRANGE', openPages, integer(first), '+inf', 'BYSCORE', 'LIMIT', '0', integer(count + 1))
  for position = 1, math.min(#numbers, count) do
    local number = tonumber(numbers[position])
    for slot in string.gmatch(books.statesOf(book, number), '()o') do
      local index = number * Shared.CHILDREN_PER_PAGE + slot - 1
      visit(books.childId(book, index), index)
    end
  end
  return tonumber(numbers[count + 1])
end

local function repairChildEnd(id, index)
  local state, text = books.findEnd(id)
  if state == 'open' then return end
  if not state and args.isSharded then
    answer.missing[#answer.missing + 1] = id
    return
  end
  books.setChild(book, index, state or 'cancelled', state and text or not state and Shared.CHILD_REMOVED)
  books.forgetStandIn(book, id)
  answer.hasMore = true
end

local function cancelSome(record)
  record.cancelFrom = visitOpen(record.cancelFrom, CANCEL_PAGES, function(id, index)
    local outcome = cancelTask(id)
    if outcome == 'finished' or outcome == 'not-found' then repairChildEnd(id, index) end
  end)
  answer.wereCancelled, answer.hasMore = true, record.cancelFrom ~= nil
end

-- Children mostly end in order, so the first page is looked at each time, and the others in turn.
local function repairSome(record)
  local second = visitOpen(0, 1, repairChildEnd)
  record.repairFrom = second and visitOpen(math.max(second, record.repairFrom or 0), REPAIR_PAGES, repairChildEnd)
  record.repairedAt = not answer.hasMore and now or nil
end

local function handOverStrays()
  local carried = args.carried or {}
  for at = 1, #carried, 2 do
    local id = carried[at]
    if call('HGET', strays, id) == carried[at + 1] then call('HDEL', strays, id); call('HDEL', strayOutcomes, id) end
  end
  local cursor, page = '0', nil
  repeat cursor, page = unpack(call('HSCAN', strays, cursor, 'COUNT', '200')) until page[1] or cursor == '0'
  local bytes = 0
  for at = 1, #page, 2 do
    if bytes > Shared.MAX_CALL_BYTES then break end
    local text = call('HGET', strayOutcomes, page[at]) or ''
    bytes, answer.strays[#answer.strays + 1] = bytes + #text, { page[at], page[at + 1], text }
  end
end

if book and book.record.id ~= args.id then book = false end
if orders.isRemoved then return reply({ hasMore = removeSome(), missing = {}, strays = {} }) end
-- Redis has lost it. An empty one lets the fan-out end, short of children.
if not book and orders.isClosed then book = books.startBook(family, args.id, args.suffix, 0) end
if not book then return reply(answer) end

local entry = book.record
entry.isClosed = entry.isClosed or orders.isClosed
if (orders.cancels or 0) > entry.cancels then entry.cancels, entry.cancelFrom = orders.cancels, 0 end
if entry.cancelFrom then
  cancelSome(entry)
elseif args.repairsNow or now >= (entry.repairedAt or 0) + REPAIR_EVERY then
  repairSome(entry)
end
handOverStrays()

if book.hasNews then entry.changedAt = now end
-- By the clock, so that it still rises after a failover has taken the book back.
entry.version = math.max(now, (entry.version or 0) + 1)
entry.reportedAt, entry.isDue = now, nil
book.isChanged, book.hasNews, book.isUrgent = true, false, false
local isBusy, isUnderWay = answer.hasMore or answer.strays[1], not entry.isClosed or books.openCount(book.counts) > 0
call('ZADD', Key.fanOuts, integer(now + (isBusy and Shared.PROGRESS_EVERY or restOfBook(entry.changedAt, isUnderWay))), args.id)

answer.summary = { version = entry.version, counts = book.counts, isClosed = entry.isClosed, cancels = entry.cancels,
  bytes = entry.bytes + 2 * entry.pages * Shared.CHILDREN_PER_PAGE }
answer.posted = handOffs.posted
return reply(answer)
