--@provides handOffs postHandOff
-- What must reach another hash slot is written here, with the change that causes it, and relayed at least once.
--@use scripts/base
local handOffs = { posted = false }

local function postHandOff(json)
  local number = integer(call('HINCRBY', Key.totals, 'outbox', '1'))
  call('HSET', Key.handOffItems, number, json)
  call('ZADD', Key.handOffs, nowText, number)
  handOffs.posted = true
end
