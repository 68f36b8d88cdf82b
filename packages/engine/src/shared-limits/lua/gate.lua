--@provides openLines lacksPermit spendPermit closeLines
-- What a shared limit checks at the moment one of its tasks would start.
--
-- An offer has `limited`, the limit of each task name that has one, and may have `grants`: by limit, { count, issuedAt,
-- expiresAt }. The first time is on the limit's clock, and the second on this shard's.
--@use scripts/base queues/queue queues/ready shared-limits/keepers shared-limits/line
-- `called` has { limit, place } for each task that has left its line to meet a permit.
local lineup = { permits = {}, called = {}, joined = {}, hasGrown = false }

-- Before a claim. As many tasks as there are permits compete with the ready ones, by priority and order.
local function openLines(offer)
  for limit, grant in pairs(offer.grants or {}) do
    if now <= grant.expiresAt and grant.issuedAt > (tonumber(call('GET', Key.voidGrants .. limit)) or 0) then
      lineup.permits[limit] = grant.count
      for _, task in ipairs(returnToReady(limit, grant.count)) do lineup.called[task[1]] = { limit, task[2] } end
    end
  end
end

-- Another client's job stands in line as it does in a key's.
local function placeOf(id)
  local score = tonumber(call('ZSCORE', Key.prioritized, id))
  if not score then return readyScore(Shared.NORMAL_PRIORITY, nextOrder()) end
  if not isAdopted or isOurs(id) then return score end
  local priority = Shared.NORMAL_PRIORITY + math.floor(score / Shared.PRIORITY_SPAN)
  return readyScore(math.min(priority, 2 * Shared.NORMAL_PRIORITY - 1), score)
end

-- Whether a ready task needs a permit that the offer does not have. If so, it waits in line from here on.
local function lacksPermit(id, limit)
  if (lineup.permits[limit] or 0) > 0 then return false end
  local called = lineup.called[id]
  joinLine(id, limit, called and called[2] or placeOf(id))
  -- A run whose sleep is over is still listed there, and a signal would take it out of line.
  call('ZREM', Key.suspended, id)
  lineup.joined[limit], lineup.hasGrown = true, lineup.hasGrown or not called
  return true
end

local function spendPermit(limit)
  lineup.permits[limit] = lineup.permits[limit] - 1
end

-- After a claim. Returns { waiting = { limit, size, … }, hasGrown }, or false if no task is in line.
local function closeLines()
  for id, called in pairs(lineup.called) do
    local isLeft = call('ZREM', Key.prioritized, id) == 1
      or priorityOf(id) == 0 and call('LPOS', Key.wait, id, 'RANK', '-1', 'MAXLEN', '2000')
        and call('LREM', Key.wait, '-1', id) == 1
    if isLeft then joinLine(id, called[1], called[2]) end
  end
  for limit in pairs(lineup.joined) do
    call('ZADD', Key.lines, 'NX', nowText, limit)
    keepLine(limit)
  end
  local waiting = {}
  for _, limit in ipairs(call('ZRANGE', Key.lines, '0', '-1')) do
    local size, count = call('ZCARD', Key.line .. limit), #waiting
    if size > 0 then waiting[count + 1], waiting[count + 2] = limit, size else call('ZREM', Key.lines, limit) end
  end
  return waiting[1] and { waiting = waiting, hasGrown = lineup.hasGrown } or false
end
