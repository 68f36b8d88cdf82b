--@provides setExpiry
-- Moves the end of a task's `expiresIn`.
--@use scripts/base

-- `moved` turns the stored time into the new one.
local function setExpiry(id, moved)
  local links = decodeJson(call('HGET', base .. id, 'd.links'))
  if not (links and links.expires) then return end
  links.expires = moved(links.expires)
  call('HSET', base .. id, 'd.links', cjson.encode(links))
  call('ZADD', Key.expiring, 'XX', integer(links.expires), id)
end
