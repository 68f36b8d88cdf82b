--@provides ARRIVALS_LIFE minuteOf eachMinute
-- Arrivals are kept by the minute in their ids, so that they expire in bulk.

-- The longest that an id is expected, as when the clock that made it was ahead. See core/src/prepared/ids.ts.
local ARRIVALS_LIFE = '960000'

local function minuteOf(id)
  return string.sub(id, 10, 16)
end

-- Calls `visit` for each run of ids of one minute, with that minute and their first and last position.
local function eachMinute(ids, visit)
  local first = 1
  while ids[first] do
    local minute, last = minuteOf(ids[first]), first
    while ids[last + 1] and minuteOf(ids[last + 1]) == minute do last = last + 1 end
    visit(minute, first, last)
    first = last + 1
  end
end
