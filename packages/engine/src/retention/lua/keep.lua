--@provides KEEP_STEP applyKeep
-- Applies a queue's `keep` to `completed` or `failed`, in bounded steps.
--
-- A count and an age need nothing but the set. A policy, which configure.lua writes, adds one of:
--   bytes       a limit on the tasks' sizes
--   isDefault   nobody wrote a `keep`. Completed tasks then have a budget, and leave their outcomes behind.
--               On an adopted queue only Drover's own tasks are removed, which `ours:<set>` lists
-- A set with a policy has a book in `kept`: how far its arrivals have been seen, and the sum of its sizes.
--@use scripts/base queues/queue results/outcomes retention/budget retention/failed retention/finished retention/remove
--@use retention/sizes
local KEEP_STEP, KEEP_STEP_BYTES = 1000, 32 * 1024 * 1024
local REPORTS_TRUSTED_FOR, REWEIGH_EVERY = 5000, 60000
local AGE_FIELDS = { completed = 'drover.keepCompletedFor', failed = 'drover.keepFailedFor' }

-- Up to this size a payload is not noted: all such together take little of the budget.
local function smallPayload(kept)
  return kept.bytes and 0 or math.max(Shared.ALWAYS_SMALL, (kept.book.budget or 0) / 8 / math.max(1, queue.keep[kept.set]))
end

-- Sees the tasks that have ended since the last step. Returns whether there are more.
local function takeArrivals(kept)
  local set, book, small = kept.set, kept.book, smallPayload(kept)
  local found = call('ZRANGE', base .. set, integer(book.upTo), kept.onlyOurs and nowText or '(' .. Text.PINNED, 'BYSCORE',
    'LIMIT', integer(book.skip), integer(KEEP_STEP), 'WITHSCORES')
  local ours, weighed, sizes, bytes, seen = {}, {}, {}, 0, 0
  while found[seen + 1] and bytes < KEEP_STEP_BYTES do
    local id, score = found[seen + 1], tonumber(found[seen + 2])
    local counts = not kept.onlyOurs or isOurs(id)
    if counts and kept.onlyOurs then ours[#ours + 1] = integer(score); ours[#ours + 1] = id end
    local size = counts and kept.weighs and weigh(id) or 0
    if size > small then weighed[#weighed + 1], sizes[#sizes + 1] = id, size end
    book.upTo, book.skip = score, score == book.upTo and book.skip + 1 or 1
    bytes, seen = bytes + size, seen + 2
  end
  callMany('ZADD', kept.line, ours)
  noteSizes(set, book, weighed, sizes)
  book.isBehind = seen < #found or #found == 2 * KEEP_STEP
  -- Others may yet end in this millisecond.
  if not book.isBehind then book.upTo, book.skip = now, 0 end
  return book.isBehind
end

-- A worker knows the sizes of what it ran, which spares weighing each task here. A size of 0 is one that it does not know.
local function takeReport(kept, report)
  local ids, sizes, small = {}, {}, smallPayload(kept)
  for position, id in ipairs(report.ids) do
    local counts, size = (not kept.onlyOurs or isOurs(id)) and call('EXISTS', base .. id) == 1, report.sizes[position]
    size = counts and (size > 0 and size or weigh(id)) or 0
    if size > small then ids[#ids + 1], sizes[#sizes + 1] = id, size end
  end
  noteSizes(kept.set, kept.book, ids, sizes)
end

local function catchUp(kept, report)
  local book = kept.book
  if book.at and call('ZCOUNT', base .. kept.set, '-inf', '(' .. integer(book.at)) < book.count and book.bytes > 0 then
    book.audit = book.audit or '0'
  end
  if book.audit then auditSizes(kept.set, book) end

  local isReported = kept.hasBudget and not book.isBehind and (report or now - book.upTo < REPORTS_TRUSTED_FOR)
  if kept.hasBudget and report then takeReport(kept, report) end
  kept.weighs = kept.bytes or kept.hasBudget and not isReported
  if kept.weighs or kept.onlyOurs then return takeArrivals(kept) or book.audit end
  if report then book.upTo = now end
  return book.audit
end

local function oldestIn(line, count)
  return call('ZRANGE', line, '0', integer(count - 1))
end

-- The tasks that must go for the count, and for `excess` bytes. Returns them, and whether more must.
local function choose(kept, surplus, excess)
  local most = math.min(KEEP_STEP, kept.count - kept.spared)
  local guess = excess > 0 and 2 * math.ceil(excess / (BYTES_PER_TASK + kept.book.bytes / kept.count)) or 0
  local wanted = math.min(math.max(surplus, guess), most)
  if wanted <= 0 then return {}, false end
  local ids = (kept.set == 'failed' and nextFailedToGo or oldestIn)(kept.line, wanted)
  if kept.book.bytes == 0 and excess <= 0 then return ids, surplus > #ids end

  local chosen, bytes = {}, 0
  for position, size in ipairs(sizesOf(kept.set, ids)) do
    if position > surplus and bytes >= excess then return chosen, false end
    if bytes >= KEEP_STEP_BYTES then return chosen, true end
    chosen[position], bytes = ids[position], bytes + BYTES_PER_TASK + size
  end
  return chosen, (surplus > #chosen or bytes < excess) and #chosen < kept.count - kept.spared
end

-- For `completed` they are the oldest of their line.
local function drop(kept, ids)
  if not ids[1] then return end
  local set = kept.set
  kept.count = kept.count - #ids
  forgetSizes(set, kept.book, ids)
  if kept.onlyOurs then
    -- One that has been retried since is no longer retention's to remove.
    local finished = {}
    for _, id in ipairs(ids) do
      if (tonumber(call('ZSCORE', base .. set, id)) or Shared.PINNED) < Shared.PINNED then finished[#finished + 1] = id end
    end
    call('ZREM', kept.line, unpack(ids))
    ids = finished
  end
  if set == 'failed' then return dropFailed(ids) end
  if kept.onlyOurs then
    callMany('ZREM', base .. set, ids)
  else
    call('ZREMRANGEBYRANK', kept.line, '0', integer(#ids - 1))
  end
  deleteJobs(ids)
end

local function heldBy(kept)
  return kept.count * BYTES_PER_TASK + kept.book.bytes
end

-- Returns whether there is more to do.
local function trim(kept, report)
  local book = kept.book
  kept.count = call('ZCOUNT', kept.line, '-inf', '(' .. Text.PINNED)
  local age = tonumber(call('HGET', Key.meta, AGE_FIELDS[kept.set])) or math.huge
  local aged = age < now and call('ZRANGE', kept.line, '-inf', integer(now - age), 'BYSCORE',
    'LIMIT', '0', integer(KEEP_STEP)) or {}
  drop(kept, aged)

  local budget, isShort, isGuess
  if kept.hasBudget then budget, isShort, isGuess = defaultBudget(heldBy(kept) + outcomeBytes(), kept.shards) end
  -- By a guess, payloads that fill a small Redis would pass for small.
  book.budget = not isGuess and budget or nil
  -- The newest stays though it is past the budget, until those of many shards would fill Redis.
  kept.spared = kept.hasBudget and not isShort and 1 or 0
  -- Tasks give way to outcomes, of which more fit.
  local share = budget and math.max(budget / 8, math.min(budget / 2, budget * 7 / 8 - outcomeBytes()))
  -- Sizes that still include removed tasks would have others removed in their place.
  local excess = not book.audit and heldBy(kept) - (kept.bytes or share or math.huge) or 0
  local ids, hasMore = choose(kept, kept.count - queue.keep[kept.set], excess)
  if kept.hasBudget then
    local room = budget - math.min(heldBy(kept), share)
    local tooOld = ids[1] and call('ZCOUNT', kept.line, '-inf', integer(now - OUTCOME_LIFE)) or 0
    if report then writeOutcomes(report.outcomes, report.outcomeBytes, now, room) end
    keepOutcomes({ unpack(ids, tooOld + 1, #ids) }, room)
    closePages(room)
  end
  drop(kept, ids)

  -- Not every worker reports sizes, so what fills Redis may not have been weighed.
  if isShort and not book.isBehind and now - book.weighedAt > REWEIGH_EVERY then
    book.upTo, book.skip, book.isBehind, book.weighedAt = 0, 0, true, now
  end
  return hasMore or #aged == KEEP_STEP or book.isBehind
end

-- `report`, if any, is a worker's, of the tasks that it has completed: see EndedTally in trim.ts.
-- Returns whether there is more to do, and, if the set has a budget, from what size a payload is worth reporting.
local function applyKeep(set, report)
  if not queue.keep[set] then return false end
  local kept = { set = set, line = base .. set, book = { bytes = 0 } }
  if not hasPolicy(set) then return call('EXISTS', kept.line) == 1 and trim(kept) end

  local stored = call('HMGET', Key.kept, 'policy:' .. set, 'book:' .. set)
  local policy = decodeJson(stored[1]) or {}
  kept.bytes, kept.shards = policy.bytes, policy.shards
  kept.hasBudget, kept.onlyOurs = policy.isDefault and set == 'completed', policy.isDefault and isAdopted
  if kept.onlyOurs then kept.line = Key.ours .. set end
  local book = stored[2] and cmsgpack.unpack(stored[2]) or { bytes = 0, upTo = 0, skip = 0, isBehind = true,
    weighedAt = now }
  kept.book = book

  local isBehind = catchUp(kept, report)
  local hasMore = trim(kept, report)
  book.at, book.count = now, call('ZCOUNT', base .. set, '-inf', '(' .. nowText)
  call('HSET', Key.kept, 'book:' .. set, cmsgpack.pack(book))
  return (hasMore or isBehind) and true or false, kept.hasBudget and smallPayload(kept)
end
