#!lua
-- Adds a batch of tasks. Sending the same batch again is harmless.
--
-- args.tasks     flat: id, name, data, options, priority, extra or false (see storeTask), with three more extras:
--                chosen (the sender picked the id), uniqueFor, and debounce (a key)
-- args.batch     this batch's id, and args.tag the part that the ids made for it share
-- args.settled   { tag, batch, … } of earlier batches whose replies arrived
-- Returns { duplicates = { position, id of the task that stands for it, … }, fresh = whether the queue had no keys }.
--@use store
--@use sent

local function receiptKey(tag)
  return own .. 'receipt:' .. tag
end

local receipt = call('HGET', receiptKey(args.tag), args.batch)
if receipt then
  -- A write, so that a WAIT after this script covers the first send.
  call('PEXPIRE', receiptKey(args.tag), integer(RESEND_WINDOW))
  return reply({ duplicates = cmsgpack.unpack(receipt)[2] })
end

local function isKnown(id)
  if wasSent(id) or call('EXISTS', base .. id, own .. 'outcome:' .. id) > 0 then return true end
  for _, unsettled in ipairs(call('HVALS', receiptKey(string.sub(id, 10, 13)))) do
    if string.find(cmsgpack.unpack(unsettled)[1], id, 1, true) then return true end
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
  local links = decodeJson(call('HGET', base .. first, 'd.links')) or {}
  local latest = extra.links or {}
  links.key, links.rawKey, links.expires = latest.key, latest.rawKey, extra.expiresIn and due + extra.expiresIn
  call('HSET', base .. first, 'd.links', cjson.encode(links))
  if links.expires then call('ZADD', own .. 'expiring', integer(links.expires), first) end
  pushDelayed(first, due)
  return first
end

local tasks, written, duplicates = args.tasks, {}, {}
-- This batch may be arriving late, after its sender gave up and sent its tasks again one by one.
local mayBeLate = call('EXISTS', sentKey) == 1

for at = 1, #tasks, 6 do
  local id, data, options, extra = tasks[at], tasks[at + 2], tasks[at + 3], tasks[at + 5]
  local standIn = mayBeLate and wasSent(id) and id
  if extra and not standIn then
    standIn = extra.chosen and isKnown(id) and id
      or extra.links and extra.links.unique and claimUnique(id, extra)
      or extra.debounce and joinBurst(id, data, options, extra)
  end
  if not standIn then
    storeTask(id, tasks[at + 1], data, options, tasks[at + 4], extra)
    written[#written + 1] = id
    if extra and extra.chosen then rememberSent(id) end
  elseif standIn ~= id then
    duplicates[#duplicates + 1] = (at - 1) / 6
    duplicates[#duplicates + 1] = standIn
  end
end

for at = 1, #args.settled, 2 do call('HDEL', receiptKey(args.settled[at]), args.settled[at + 1]) end
call('HSET', receiptKey(args.tag), args.batch, cmsgpack.pack({ table.concat(written), duplicates }))
call('PEXPIRE', receiptKey(args.tag), integer(RESEND_WINDOW))
return reply({ duplicates = duplicates, fresh = not queue.maxEvents })
