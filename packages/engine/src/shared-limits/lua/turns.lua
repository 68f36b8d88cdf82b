--@provides patienceOf countServed countUnused shareOf noteAsker wakeAskers
-- Which queue a shared limit serves next: of those that are asking, the one that has had the fewest permits.
--
-- An asker is one queue on one node: { want, isRefused, isCalled, expectedBy }. Once permits are kept for it, it is called
-- and has a moment to come. So one that has stopped asking wastes that moment, once. A share is { served, keptUntil }.
--@use scripts/base fleet/notify
local MEMORY = 60000
local turns

-- For how long permits are kept for an asker that has been called.
local function patienceOf(budget)
  return math.floor(math.max(50, math.min(budget.rateLimit and budget.rateLimit.per / 10 or 100, 100)))
end

local function readRecords(key, isCurrent)
  local stored, records = call('HGETALL', key), {}
  for at = 1, #stored, 2 do
    local record = cmsgpack.unpack(stored[at + 1])
    if isCurrent(record) then records[stored[at]] = record else call('HDEL', key, stored[at]) end
  end
  return records
end

local function writeRecord(key, field, record, life)
  call('HSET', key, field, cmsgpack.pack(record))
  if call('PTTL', key) < life then call('PEXPIRE', key, integer(life)) end
end

local function readTurns()
  if turns then return turns end
  turns = { most = 0, askers = readRecords(Key.askers, function(asker) return asker.expectedBy > now end),
    shares = readRecords(Key.shares, function(share) return share.keptUntil > now end) }
  for _, share in pairs(turns.shares) do turns.most = math.max(turns.most, share.served) end
  return turns
end

-- A queue that has asked for less saves up one budget's worth at most. A new one starts just behind the foremost.
local function servedOf(budget, queue)
  local share, credit = readTurns().shares[queue], budget.rateLimit and budget.rateLimit.max or budget.concurrency or 0
  return share and math.max(share.served, turns.most - math.max(credit, 1)) or turns.most - 1
end

-- A negative count is of permits that came back unused.
local function countServed(budget, queue, count)
  local life = MEMORY + (budget.rateLimit and budget.rateLimit.per or 0)
  local share = { served = servedOf(budget, queue) + count, keptUntil = now + life }
  turns.shares[queue] = share
  writeRecord(Key.shares, queue, share, life)
end

-- Something else limits the node's queue, such as its keys. So no more is kept for it than it could use.
local function countUnused(budget, grant, used)
  countServed(budget, grant.queue, used - grant.count)
  local name = args.node .. ' ' .. grant.queue
  local asker = turns.askers[name]
  if not asker then return end
  asker.want = math.min(asker.want, math.max(used, 1))
  writeRecord(Key.askers, name, asker, MEMORY)
end

-- Returns its node, if that is resting and must be told.
local function callAsker(budget, name)
  local asker = turns.askers[name]
  if asker.isCalled then return nil end
  asker.isCalled, asker.expectedBy = true, math.min(asker.expectedBy, now + patienceOf(budget))
  writeRecord(Key.askers, name, asker, MEMORY)
  return asker.isRefused and string.match(name, '^%S+') or nil
end

-- How many of `room` permits fall to `queue`, which wants `want`. The rivals for whom it must leave some are called.
local function shareOf(budget, queue, want, room, isByRate)
  local wants, rivalOf = { [queue] = want }, {}
  for name, asker in pairs(readTurns().askers) do
    local rival = string.match(name, ' (.*)')
    -- A rate's permits come in bursts, so a few are kept for one that is busy with its last. A place would stand empty.
    if rival ~= queue and (asker.isRefused or isByRate) then
      wants[rival], rivalOf[name] = (wants[rival] or 0) + asker.want, rival
    end
  end
  local served = {}
  for name in pairs(wants) do served[name] = servedOf(budget, name) end
  -- Before its nth permit, each rival is brought level with it. Among equals, whoever asks first goes first.
  local function fits(count)
    local total = count
    for rival, wanted in pairs(wants) do
      if rival ~= queue then total = total + math.max(0, math.min(wanted, served[queue] + count - 1 - served[rival])) end
    end
    return total <= room
  end
  local low, high = 0, math.min(want, room)
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if fits(middle) then low = middle else high = middle - 1 end
  end
  for name, rival in pairs(low < math.min(want, room) and rivalOf or {}) do
    local node = served[rival] < served[queue] + low and callAsker(budget, name)
    if node then notify(node, { type = 'permits', limit = args.limit }) end
  end
  return low
end

-- Without `asker`, it is no longer expected.
local function noteAsker(budget, queue, asker)
  local name = args.node .. ' ' .. queue
  if not readTurns().shares[queue] then countServed(budget, queue, 0) end
  turns.askers[name] = asker
  if asker then writeRecord(Key.askers, name, asker, MEMORY) else call('HDEL', Key.askers, name) end
end

-- Tells those whose turn is next that there is `room`, and one more in case they do not come.
-- Returns whether the node `listening`, which needs no notice, is among them.
local function wakeAskers(budget, room, listening)
  local refused, told = {}, {}
  for name, asker in pairs(readTurns().askers) do
    if asker.isRefused and not asker.isCalled then
      refused[#refused + 1] = { name = name, asker = asker, served = servedOf(budget, string.match(name, ' (.*)')) }
    end
  end
  table.sort(refused, function(a, b)
    if a.served ~= b.served then return a.served < b.served end
    return a.asker.expectedBy < b.asker.expectedBy
  end)
  for _, each in ipairs(refused) do
    local node = callAsker(budget, each.name)
    if node ~= listening and not told[node] then notify(node, { type = 'permits', limit = args.limit }) end
    told[node] = true
    if room <= 0 then break end
    room = room - each.asker.want
  end
  return told[listening] or false
end
