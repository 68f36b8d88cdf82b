--@provides keepLine
-- A line lasts only while some worker's code has its limit. Nobody else would ask for its permits.
--@use scripts/base
local KEEPER_LIFE = 10000

local function keepLine(limit)
  call('ZADD', Key.lineKeepers, integer(now + KEEPER_LIFE), args.node .. ' ' .. limit)
  call('PEXPIRE', Key.lineKeepers, KEEPER_LIFE)
end
