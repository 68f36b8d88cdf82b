--@provides foldLog
-- Empties the log of rows into the pages. Packing a cell is dear, so it is done once for many rows.
--@use scripts/base stats/cell stats/pages

-- `parent[key]`, made if it is missing.
local function branch(parent, key)
  local child = parent[key] or {}
  parent[key] = child
  return child
end

local function addCounts(sum, counts)
  for index, count in pairs(counts) do sum[index] = (sum[index] or 0) + count end
end

-- By name and minute.
local function sumRows(rows)
  local names = {}
  for _, packed in ipairs(rows) do
    local name, minute, flat = unpack(cmsgpack.unpack(packed))
    local counts = branch(branch(names, name), minute)
    for at = 1, #flat, 2 do counts[flat[at]] = (counts[flat[at]] or 0) + flat[at + 1] end
  end
  local all = {}
  for _, minutes in pairs(names) do
    for minute, counts in pairs(minutes) do addCounts(branch(all, minute), counts) end
  end
  names[''] = all
  return names
end

-- The list is written anew, since Redis would let a node whose cells grow in place outgrow its allocation's size class.
local function addToPage(key, additions)
  local cells = call('LRANGE', key, '0', '-1')
  for place, counts in pairs(additions) do
    for missing = #cells + 1, place do cells[missing] = '' end
    addCell(counts, cells[place])
    cells[place] = packCell(counts)
  end
  call('DEL', key)
  call('RPUSH', key, unpack(cells))
end

local function foldInto(tier, name, minutes)
  local pages = {}
  for minute, counts in pairs(minutes) do
    local start = minute - minute % tier.span
    if start + tier.span + tier.life > now then
      local page = branch(pages, start)
      addCounts(branch(page, 1), counts)
      addCounts(branch(page, 2 + math.floor((minute - start) / tier.step)), counts)
    end
  end
  for start, additions in pairs(pages) do
    local key = cellsKey(tier, start, name)
    addToPage(key, additions)
    expirePage(key, tier, start)
  end
end

local function foldLog()
  local rows = call('LRANGE', Key.statsLog, '0', '-1')
  -- First, so that a fold which fails halfway is not repeated.
  call('DEL', Key.statsLog)
  for name, minutes in pairs(sumRows(rows)) do
    for _, tier in ipairs(TIERS) do foldInto(tier, name, minutes) end
  end
end
