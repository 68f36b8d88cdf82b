#!lua flags=no-writes
-- Counts the sealed texts in args.keys, which are of one hash slot. It stops soon after a megabyte, or 5,000 values.
-- The first key is read from args.cursor.
-- Returns { done = how many keys it has read whole, cursor = where the next goes on, found = a list of
-- { at = the key's place in args.keys from 0, isFinished = whether it is a task that has ended, counts = { fingerprint = n } } }.
--@use scripts/base
local MAX_VALUES, PAGE = 5000, 16
-- JSON within JSON has more backslashes at each level.
local FINGERPRINT = '^\\*":\\*"\\*",\\*"encrypted\\*":\\*"(%x+)%.'
local found, values, bytes = {}, 0, 0

local function search(text, counts)
  values, bytes = values + 1, bytes + #text
  local _, last = string.find(text, '"$drover', 1, true)
  while last do
    local fingerprint = string.match(text, FINGERPRINT, last + 1)
    if fingerprint then counts[fingerprint] = (counts[fingerprint] or 0) + 1 end
    _, last = string.find(text, '"$drover', last, true)
  end
end

-- Returns the next cursor, which is '0' at the end. Sets hold only ids, and Drover never opens what a stream holds.
local function searchPage(key, kind, cursor, counts)
  if kind == 'string' then search(call('GET', key), counts) end
  if kind == 'hash' then
    local page = call('HSCAN', key, cursor, 'COUNT', integer(PAGE))
    for at = 2, #page[2], 2 do search(page[2][at], counts) end
    return page[1]
  end
  if kind ~= 'list' then return '0' end
  local page = call('LRANGE', key, cursor, integer(cursor + PAGE - 1))
  for _, text in ipairs(page) do search(text, counts) end
  return #page == PAGE and integer(cursor + PAGE) or '0'
end

local cursor = args.cursor
for index, key in ipairs(args.keys) do
  local kind, counts = call('TYPE', key).ok, {}
  repeat
    cursor = searchPage(key, kind, cursor, counts)
  until cursor == '0' or values >= MAX_VALUES or bytes >= Shared.MAX_CALL_BYTES
  if next(counts) then
    found[#found + 1] = { at = index - 1, counts = counts, isFinished = kind == 'hash' and call('HEXISTS', key, 'finishedOn') == 1 }
  end
  if values >= MAX_VALUES or bytes >= Shared.MAX_CALL_BYTES then
    return reply({ done = cursor == '0' and index or index - 1, cursor = cursor, found = found })
  end
end
return reply({ done = #args.keys, cursor = '0', found = found })
