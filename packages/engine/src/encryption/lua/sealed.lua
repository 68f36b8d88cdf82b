--@provides findSealed plainSize
-- What can be told of a sealed text without its secret.

-- The first and last positions of the first sealed text from `from` on, or nil.
local function findSealed(text, from)
  local first, afterStart = string.find(text, Shared.SEALED_START, from or 1, true)
  local last = first and select(2, string.find(text, '"}', afterStart, true))
  return last and first, last
end

-- The bytes that the sealed text at these positions holds.
local function plainSize(text, first, last)
  local padding = #string.match(string.sub(text, last - 3, last - 2), '=*$')
  return math.max(0, (last - first + 1 - Shared.SEALED_FRAME) / 4 * 3 - padding - Shared.ENCRYPTION_OVERHEAD)
end
