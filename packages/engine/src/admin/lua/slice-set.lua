#!lua flags=no-writes
-- Up to args.count entries of the sorted set args.key, with scores from args.min to args.max, upwards or args.downwards.
-- They start after args.score and args.id, if given, or at that very entry with args.inclusive. It need not exist.
-- Returns { id, score, … }.
--@use scripts/base

-- Lua's `<` follows the server's locale. A sorted set compares bytes.
local function precedes(left, right)
  for at = 1, math.min(#left, #right) do
    local difference = string.byte(left, at) - string.byte(right, at)
    if difference ~= 0 then return difference < 0 end
  end
  return #left < #right
end

local function countBelow(score)
  return call('ZCOUNT', args.key, '-inf', '(' .. score)
end

-- How many entries come before the position or, with `orAt`, are at it too. A million of them may share its score.
local function rankOfPosition(orAt)
  local low, high = countBelow(args.score), call('ZCOUNT', args.key, '-inf', args.score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    local id = call('ZRANGE', args.key, middle, middle)[1]
    if precedes(id, args.id) or orAt and id == args.id then low = middle + 1 else high = middle end
  end
  return low
end

local first, beyond = countBelow(args.min), call('ZCOUNT', args.key, '-inf', args.max)
if args.downwards then
  if args.id then beyond = math.min(beyond, rankOfPosition(args.inclusive)) end
  first = math.max(first, beyond - args.count)
else
  if args.id then first = math.max(first, rankOfPosition(not args.inclusive)) end
  beyond = math.min(beyond, first + args.count)
end
return reply(first < beyond and call('ZRANGE', args.key, first, beyond - 1, 'WITHSCORES') or {})
