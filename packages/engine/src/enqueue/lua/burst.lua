--@provides joinBurst
-- Debouncing: a burst is one delayed task, which takes the input and options of each call that joins it.
--@use scripts/base limits/keys queues/delayed

local function relink(id, extra, due)
  local links, latest = decodeJson(call('HGET', base .. id, 'd.links')) or {}, extra.links or {}
  links.key, links.rawKey, links.expires = latest.key, latest.rawKey, extra.expiresIn and due + extra.expiresIn
  -- Every caller may come for the result.
  if latest.keepResult then links.keepResult = math.max(latest.keepResult, links.keepResult or 0) end
  if next(links) then call('HSET', base .. id, 'd.links', cjson.encode(links)) else call('HDEL', base .. id, 'd.links') end
  if extra.keyLimits then call('HSETNX', Key.keyGroups, groupOf(links.key), extra.keyLimits) end
  if links.expires then call('ZADD', Key.expiring, integer(links.expires), id) else call('ZREM', Key.expiring, id) end
end

-- Returns the waiting task that took this input, or opens a new burst.
local function joinBurst(id, data, options, priority, extra)
  local key, due = Key.debounce .. extra.debounce, now + extra.delay
  local first = call('GET', key)
  flushDelayed()
  -- One that an operator ran early may be delayed again, by a backoff or a sleep, and must keep its input.
  local joins = first and (tonumber(call('HGET', base .. first, 'ats')) or 0) == 0 and call('ZREM', Key.delayed, first) == 1
  call('SET', key, joins and first or id, 'PX', integer(extra.delay))
  if not joins then return nil end
  call('HSET', base .. first, 'data', data, 'opts', options, 'priority', priority, 'delay', integer(extra.delay),
    'd.due', integer(due))
  if data == '' then call('HDEL', base .. first, 'data') end
  relink(first, extra, due)
  pushDelayed(first, due)
  return first
end
