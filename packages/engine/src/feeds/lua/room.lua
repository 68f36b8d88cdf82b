--@provides heldByFeeds isShortOfMemory
-- Feeds are written by scripts that may run when Redis is full, so they stop short of that by themselves.
--@use scripts/base scripts/memory
local ROOM_PER_LOOK, LOOK_HOLDS_FOR = 64 * 1024, '1000'

local function heldByFeeds()
  return tonumber(call('GET', Key.feedBytes)) or 0
end

-- Whether there is no room for that many more bytes. The floor is for a Redis that waiting tasks have filled.
local function isShortOfMemory(bytes)
  local wanted = heldByFeeds() + bytes
  if wanted <= (tonumber(call('GET', Key.feedRoom)) or 0) then return false end
  local limit, used = readMemory()
  if limit > 0 and used + bytes > limit * 3 / 4 and wanted > limit / 128 then return true end
  call('SET', Key.feedRoom, integer(wanted + ROOM_PER_LOOK), 'PX', LOOK_HOLDS_FOR)
  return false
end
