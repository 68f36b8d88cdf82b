#!lua flags=no-writes
-- Up to args.count ids of other clients' jobs, from `wait` and `paused` as if they were one list, after the args.offset
-- that are served first.
-- args.id, if given, was the last of those. Workers have since moved it closer to the end, or taken it and all before it.
-- Returns { offset = as corrected, ids = newest first }.
--@use scripts/base stock/lists
local MAX_SEARCH = 100000
local first, second = listsInOrder(base)
local inFirst, offset = call('LLEN', first), args.offset

local function idAt(place)
  if place <= inFirst then return call('LINDEX', first, -place) end
  return call('LINDEX', second, inFirst - place)
end

local function placeIn(list, ahead)
  local index = call('LPOS', list, args.id, 'RANK', -1, 'MAXLEN', math.min(offset, MAX_SEARCH))
  return index and ahead + call('LLEN', list) - index
end

if args.id and idAt(offset) ~= args.id then
  offset = placeIn(first, 0) or placeIn(second, inFirst) or offset <= MAX_SEARCH and 0 or offset
end
local list, skipped = first, offset
if offset >= inFirst then list, skipped = second, offset - inFirst end
local left = call('LLEN', list) - skipped
return reply({ offset = offset, ids = left > 0 and call('LRANGE', list, math.max(0, left - args.count), left - 1) or {} })
