--@provides appendPrinted
-- Keeps the end of what a task has printed. encryption/printed.ts says how that is stored once it is sealed.
--@use scripts/base encryption/sealed

local function lastBytes(text, count)
  -- The cut may have split a character.
  return (string.gsub(string.sub(text, -count), '^[\128-\191]+', ''))
end

-- Each as { text, the bytes that it holds if it is sealed }.
local function toPieces(text)
  local pieces, at = {}, 1
  while at <= #text do
    local first, last = findSealed(text, at)
    if first ~= at then pieces[#pieces + 1] = { string.sub(text, at, (first or 0) - 1) } end
    if not first then break end
    pieces[#pieces + 1], at = { string.sub(text, first, last), plainSize(text, first, last) }, last + 1
  end
  return pieces
end

-- Many runs that each print a little would take far more than they hold, so the stored bytes have a bound too.
local function lastPieces(text)
  local pieces, kept, room, storedRoom = toPieces(text), {}, Shared.MAX_OUTPUT_BYTES, 4 * Shared.MAX_OUTPUT_BYTES
  for index = #pieces, 1, -1 do
    local piece, size = unpack(pieces[index])
    if room <= 0 or storedRoom <= 0 then return table.concat(kept, '', index + 1, #pieces) end
    kept[index] = size and piece or lastBytes(piece, room)
    room, storedRoom = room - (size or #piece), storedRoom - #kept[index]
  end
  return table.concat(kept)
end

-- `printed` is plain text, or a PrintedPiece.
local function appendPrinted(job, field, printed)
  local stored, text, replaces = call('HGET', job, field) or '', printed, false
  if type(printed) == 'table' then text, replaces = unpack(printed) end
  if replaces and string.sub(stored, -#replaces) == replaces then
    local pieces = toPieces(stored)
    stored = string.sub(stored, 1, -#pieces[#pieces][1] - 1)
  end
  call('HSET', job, field, lastPieces(stored .. text))
end
