--@provides OUTCOME_LIFE findOutcome forgetOutcome outcomeBytes writeOutcomes keepOutcomes closePages
-- The outcomes of completed tasks that retention removed soon after their end.
-- They are in pages, `outcomes:<number>`, so that they expire and are dropped in bulk. Each is the text
-- `<finishedOn> <timestamp> <attempts> <name>\n<result>`.
--@use scripts/base
local OUTCOME_LIFE, PAGE_SPAN, PAGES_PER_BUDGET, BYTES_PER_OUTCOME = 600000, 60000, 16, 120
local pages, removedUpTo

-- Oldest first, each as { number, bytes, opened, lastEnd }.
local function outcomePages()
  if pages then return pages end
  local stored = call('HMGET', Key.kept, 'pages', 'removedUpTo')
  pages, removedUpTo = stored[1] and cmsgpack.unpack(stored[1]) or {}, tonumber(stored[2]) or 0
  return pages
end

local function pageKey(page)
  return Key.outcomePage .. integer(page.number)
end

-- By the names of the task's fields, or nil.
local function findOutcome(id)
  for position = #outcomePages(), 1, -1 do
    local text = call('HGET', pageKey(pages[position]), id)
    local finishedOn, timestamp, attempts, name, rest = string.match(text or '', '^(%d+) (%d+) (%d+) ([^\n]*)\n()')
    -- One that was written ahead counts only once retention has come that far: someone else has removed its task.
    if finishedOn and tonumber(finishedOn) <= removedUpTo then
      return { name = name, timestamp = timestamp, finishedOn = finishedOn, atm = attempts,
        returnvalue = string.sub(text, rest) }
    end
  end
end

-- Returns whether there was one.
local function forgetOutcome(id)
  local removed = call('DEL', Key.keptOutcome .. id)
  for _, page in ipairs(outcomePages()) do removed = removed + call('HDEL', pageKey(page), id) end
  return removed > 0
end

local function outcomeBytes()
  local bytes = 0
  for _, page in ipairs(outcomePages()) do bytes = bytes + page.bytes end
  return bytes
end

local function openPage(budget)
  local last = outcomePages()[#pages]
  if last and last.bytes < budget / PAGES_PER_BUDGET and now - last.opened < PAGE_SPAN then return last end
  pages[#pages + 1] = { number = math.max(now, last and last.number + 1 or 0), bytes = 0, opened = now, lastEnd = 0 }
  return pages[#pages]
end

-- `entries` is { id, text, … }, and `bytes` the length of the texts.
local function writeOutcomes(entries, bytes, lastEnd, budget)
  if not entries[1] then return end
  local page = openPage(budget)
  page.bytes, page.lastEnd = page.bytes + bytes + #entries / 2 * BYTES_PER_OUTCOME, math.max(page.lastEnd, lastEnd)
  callMany('HSET', pageKey(page), entries)
  call('PEXPIRE', pageKey(page), integer(page.lastEnd + OUTCOME_LIFE - now))
end

-- Those of `ids`, of which none ended before `since`, that no page has.
local function withoutOutcome(ids, since)
  for _, page in ipairs(outcomePages()) do
    if ids[1] and page.lastEnd >= since then
      local missing = {}
      for position, text in ipairs(call('HMGET', pageKey(page), unpack(ids))) do
        if not text then missing[#missing + 1] = ids[position] end
      end
      ids = missing
    end
  end
  return ids
end

-- Keeps the outcomes of completed tasks that are about to be removed, oldest first.
local function keepOutcomes(ids, budget)
  if not ids[1] then return end
  local function endOf(id) return tonumber(call('ZSCORE', Key.completed, id)) end
  local entries, bytes, lastEnd = {}, 0, endOf(ids[#ids]) or now
  for _, id in ipairs(withoutOutcome(ids, endOf(ids[1]) or 0)) do
    local finishedOn, enqueuedAt, attempts, storedName, result =
      unpack(redis.pcall('HMGET', base .. id, 'finishedOn', 'timestamp', 'atm', 'name', 'returnvalue'))
    if finishedOn and enqueuedAt and storedName then
      local name = string.gsub(storedName, '\n', ' ')
      local text = finishedOn .. ' ' .. enqueuedAt .. ' ' .. (attempts or '1') .. ' ' .. name .. '\n' .. (result or '')
      entries[#entries + 1] = id
      entries[#entries + 1] = text
      bytes = bytes + #text
    end
  end
  writeOutcomes(entries, bytes, lastEnd, budget)
  removedUpTo = math.max(removedUpTo, lastEnd)
end

-- Drops the oldest pages that are past their time or `budget`, and stores the list of the rest.
local function closePages(budget)
  if not outcomePages()[1] then return end
  while pages[1] and (pages[1].lastEnd + OUTCOME_LIFE <= now or outcomeBytes() > budget) do
    call('UNLINK', pageKey(table.remove(pages, 1)))
  end
  call('HSET', Key.kept, 'pages', cmsgpack.pack(pages), 'removedUpTo', integer(removedUpTo))
end
