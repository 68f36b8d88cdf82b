--@provides cursorAt readOutput
-- Reads a task's output. entries.ts says what an entry is; only its mark is looked at here.
--@use scripts/base
local PAGE_BYTES, MOST_PER_STEP = 64 * 1024, 64

local function markAt(key, position)
  local entry = call('LRANGE', key, integer(position - 1), integer(position - 1))[1]
  return entry and string.match(entry, '^%S+')
end

-- Of the place after that many entries.
local function cursorAt(key, position)
  return position == 0 and '0' or integer(position) .. '-' .. markAt(key, position)
end

local function isLater(mark, other)
  local parts, others = { string.match(mark, '(%d+)-(%d+)-(%d+)') }, { string.match(other, '(%d+)-(%d+)-(%d+)') }
  for index = 1, 3 do
    if parts[index] ~= others[index] then return tonumber(parts[index]) > tonumber(others[index]) end
  end
  return false
end

-- How many entries the holder of a cursor has had. If Redis has lost the one that it names, that is all which are older.
local function positionOf(key, length, cursor)
  local position, mark = string.match(cursor, '^(%d+)-(.*)')
  if not position then return 0 end
  if markAt(key, tonumber(position)) == mark then return tonumber(position) end
  local low, high = 0, length
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if isLater(markAt(key, middle), mark) then high = middle - 1 else low = middle end
  end
  return low
end

-- Returns a page of the entries after the cursor, how many come before them, whether more follow, and their bytes.
local function readOutput(id, cursor)
  local key, entries, bytes, step = Key.output .. id, {}, 0, 1
  local length = call('LLEN', key)
  local from = positionOf(key, length, cursor)
  while from + #entries < length and bytes < PAGE_BYTES do
    local first = from + #entries
    for _, entry in ipairs(call('LRANGE', key, integer(first), integer(first + step - 1))) do
      if bytes >= PAGE_BYTES then break end
      entries[#entries + 1], bytes = entry, bytes + #entry
    end
    step = math.min(step * 4, MOST_PER_STEP)
  end
  return entries, from, from + #entries < length, bytes
end
