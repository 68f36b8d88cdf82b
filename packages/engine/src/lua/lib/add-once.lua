-- Adds a task unless another stands for it: one with its id, its unique key, or its burst.
--@use store
--@use sent

local function isKnown(id)
  if wasSent(id) or call('EXISTS', base .. id, own .. 'outcome:' .. id) > 0 then return true end
  local receipts = call('HGETALL', own .. 'receipt:' .. string.sub(id, 10, 13))
  for at = 1, #receipts, 2 do
    if receipts[at] ~= args.batch and string.find(cmsgpack.unpack(receipts[at + 1])[1], id, 1, true) then return true end
  end
end

-- Returns the task that holds the unique key, or takes the key.
local function claimUnique(id, extra)
  local key = extra.links.unique
  local timed = call('GET', own .. 'unique:' .. key)
  if timed then return timed end
  local holder = call('HGET', own .. 'unique', key)
  local fields = holder and call('HMGET', base .. holder, 'timestamp', 'finishedOn')
  if fields and fields[1] and not fields[2] then return holder end
  if extra.uniqueFor then
    call('SET', own .. 'unique:' .. key, id, 'PX', integer(extra.uniqueFor))
    extra.links.unique = nil
  else
    call('HSET', own .. 'unique', key, id)
  end
end

-- Returns the waiting task that took this input, or opens a new burst.
local function joinBurst(id, data, options, extra)
  local key, due = own .. 'debounce:' .. extra.debounce, now + extra.delay
  local first = call('GET', key)
  flushDelayed()
  local joins = first and call('ZREM', delayedKey, first) == 1
  call('SET', key, joins and first or id, 'PX', integer(extra.delay))
  if not joins then return nil end
  call('HSET', base .. first, 'data', data, 'opts', options, 'delay', integer(extra.delay), 'd.due', integer(due))
  if data == '' then call('HDEL', base .. first, 'data') end
  local links = decodeJson(call('HGET', base .. first, 'd.links')) or {}
  local latest = extra.links or {}
  links.key, links.rawKey, links.expires = latest.key, latest.rawKey, extra.expiresIn and due + extra.expiresIn
  call('HSET', base .. first, 'd.links', cjson.encode(links))
  if links.expires then call('ZADD', own .. 'expiring', integer(links.expires), first) end
  pushDelayed(first, due)
  return first
end

-- Returns the id of the task that stands for it, or nil if it was written.
local function addOnce(mayBeLate, id, name, data, options, priority, extra)
  local standIn = mayBeLate and wasSent(id) and id
  if extra and not standIn then
    standIn = extra.chosen and isKnown(id) and id
      or extra.links and extra.links.unique and claimUnique(id, extra)
      or extra.debounce and joinBurst(id, data, options, extra)
  end
  if standIn then return standIn end
  storeTask(id, name, data, options, priority, extra)
  if extra and extra.chosen then rememberSent(id) end
end
