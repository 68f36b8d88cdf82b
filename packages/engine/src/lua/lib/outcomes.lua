-- The outcomes of completed tasks that retention removed soon after their end.
-- They are in pages, `outcomes:<number>`, so that they expire and are dropped in bulk.
--@use base
local OUTCOME_LIFE, PAGE_SPAN, PAGES_PER_BUDGET, BYTES_PER_OUTCOME = 600000, 60000, 16, 120
local pages

-- Oldest first, each as { number, bytes, opened, expires }.
local function outcomePages()
  if pages then return pages end
  local packed = call('HGET', own .. 'kept', 'pages')
  pages = packed and cmsgpack.unpack(packed) or {}
  return pages
end

local function pageKey(page)
  return own .. 'outcomes:' .. integer(page.number)
end

-- By the names of the task's fields, or nil.
local function findOutcome(id)
  for position = #outcomePages(), 1, -1 do
    local packed = call('HGET', pageKey(pages[position]), id)
    if packed then
      local name, timestamp, finishedOn, attempts, result = cmsgpack.unpack(packed)
      return { name = name, timestamp = timestamp, finishedOn = finishedOn, atm = attempts, returnvalue = result }
    end
  end
end

-- Returns whether there was one.
local function forgetOutcome(id)
  local removed = call('DEL', own .. 'outcome:' .. id)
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
  pages[#pages + 1] = { number = math.max(now, last and last.number + 1 or 0), bytes = 0, opened = now, expires = 0 }
  return pages[#pages]
end

-- Keeps the outcomes of the tasks `ids` from position `first` on, and then drops the oldest pages that are past `budget`.
local function keepOutcomes(ids, first, budget)
  local entries, bytes, lastEnd = {}, 0, nil
  for position = first, #ids do
    local fields = redis.pcall('HMGET', base .. ids[position], 'name', 'timestamp', 'finishedOn', 'atm', 'returnvalue')
    if fields[1] then
      local packed, count = cmsgpack.pack(unpack(fields)), #entries
      entries[count + 1], entries[count + 2] = ids[position], packed
      bytes, lastEnd = bytes + #packed + BYTES_PER_OUTCOME, fields[3]
    end
  end
  if entries[1] then
    local page = openPage(budget)
    page.bytes, page.expires = page.bytes + bytes, math.max(page.expires, (tonumber(lastEnd) or now) + OUTCOME_LIFE)
    callMany('HSET', pageKey(page), entries)
    call('PEXPIRE', pageKey(page), integer(page.expires - now))
  end
  if not outcomePages()[1] then return end
  while pages[1] and (pages[1].expires <= now or outcomeBytes() > budget) do call('UNLINK', pageKey(table.remove(pages, 1))) end
  call('HSET', own .. 'kept', 'pages', cmsgpack.pack(pages))
end
