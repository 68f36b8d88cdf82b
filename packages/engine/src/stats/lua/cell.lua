--@provides addCell packCell
-- A cell is the counts of stats/counts.ts, packed as exponential-Golomb codes. stats/cell.ts reads it too.
--
-- Neighbouring buckets differ by about the square root of their counts, so a count is coded as its difference from the one
-- before, in a code of that order. At the start and after a zero come instead the number of zeros to skip, and the count less one.
local floor, frexp = math.floor, math.frexp

local function orderAfter(count)
  local _, bits = frexp(count)
  return floor((bits + 1) / 2)
end

-- Adds a cell to `counts`, a table by index from 0.
local function addCell(counts, cell)
  local bytes, at, held, heldBits = { string.byte(cell, 1, -1) }, 0, 0, 0
  local function take(order)
    local zeros = 0
    while held == 0 do
      at, zeros = at + 1, zeros + heldBits
      if not bytes[at] then return nil end
      held, heldBits = bytes[at], 8
    end
    local _, bits = frexp(held)
    local width = zeros + heldBits - bits + order + 1
    while bits < width do
      at = at + 1
      held, bits = held * 256 + (bytes[at] or 0), bits + 8
    end
    heldBits = bits - width
    local unit = 2 ^ heldBits
    local code = floor(held / unit)
    held = held - code * unit
    return code - 2 ^ order
  end

  local index, count = 0, 0
  while true do
    local code = take(count == 0 and 0 or orderAfter(count))
    if not code then return end
    if count == 0 then
      index, count = index + code, (take(0) or 0) + 1
    else
      count = count + (code % 2 == 0 and code / 2 or -(code + 1) / 2)
    end
    counts[index], index = (counts[index] or 0) + count, index + 1
  end
end

local function packCell(counts)
  local bytes, size, held, heldBits = {}, 0, 0, 0
  local function putBits(value, width)
    held, heldBits = held * 2 ^ width + value, heldBits + width
    while heldBits >= 8 do
      heldBits, size = heldBits - 8, size + 1
      local unit = 2 ^ heldBits
      bytes[size] = floor(held / unit)
      held = held - bytes[size] * unit
    end
  end
  local function put(value, order)
    local code = value + 2 ^ order
    local _, bits = frexp(code)
    if bits > order + 1 then putBits(0, bits - order - 1) end
    putBits(code, bits)
  end

  local previous, zeros = 0, 0
  for index = 0, Shared.STATS_COUNTS - 1 do
    local count = counts[index] or 0
    if previous > 0 then
      put(count >= previous and 2 * (count - previous) or 2 * (previous - count) - 1, orderAfter(previous))
    elseif count > 0 then
      put(zeros, 0)
      put(count - 1, 0)
      zeros = 0
    else
      zeros = zeros + 1
    end
    previous = count
  end
  putBits(0, -heldBits % 8)
  return string.char(unpack(bytes))
end
