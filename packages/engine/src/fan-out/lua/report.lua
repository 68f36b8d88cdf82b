#!lua flags=allow-oom
-- On the home shard of fan-out args.id: takes in news, ends the fan-out when it is time, and says what is to be done next.
-- A repeat is harmless.
--
-- args.summaries     { shard, summary } from tend.lua, or { shard } if that has no book
-- args.lease         from the writer, which lives
-- args.total, error  from the writer, which has written all, or has failed
-- args.cancel        names a `dequeue`
-- args.parentLives   in answer to `parent`
-- args.isTold        `onSettled` has been enqueued, or args.handOff is to see to that
-- Returns { orders, behind = the shards that have yet to obey them, parent = a run to look for, onSettled = { json, state,
-- counts } if that is to be enqueued, state, written, outcome = as in ClosedFanOut, isSettled, posted }.
--@use scripts/base fan-out/head fan-out/on-demand fan-out/retain fan-out/visits hand-offs/post tasks/conclude tasks/state
--@use tasks/withdraw
local HEAD_BYTES, GRACE = 2000, 10000
local id, job, answer = args.id, base .. args.id, { behind = {} }
local head = readHead(id)
if not head then return reply({ orders = { isRemoved = true }, behind = {}, outcome = 'cancelled' }) end
local exists, finishedOn, isCancelling = unpack(redis.pcall('HMGET', job, 'timestamp', 'finishedOn', 'd.cancel'))

local function takeSummaries()
  for _, news in ipairs(args.summaries or {}) do
    local shard, summary = news[1] + 1, news[2]
    local known = head.summaries[shard]
    if head.isRemoved then
      head.summaries[shard] = not summary and { isGone = true } or known
    elseif summary and not (known and known.version > summary.version) then
      head.summaries[shard] = summary
    end
  end
end

local function cancelChildren()
  head.isClosed, head.cancels = true, head.cancels + 1
end

-- Another client has cancelled, failed or removed the task.
local function followTask()
  head.state = exists and stateOf(id) == 'failed' and 'failed' or 'cancelled'
  head.isClosed = true
  if head.state == 'cancelled' then cancelChildren() end
  if not exists then return end
  call('ZADD', Key.failed, 'XX', integer(Shared.PINNED + now), id)
  barFromRunning(id)
end

-- In an outage every lease lapses. So after a gap in the reports the writer gets time to renew its own, but only once.
local function excuseOutage()
  if not head.wasExcused and now > (head.seenAt or now) + GRACE then
    head.leaseUntil, head.wasExcused = math.max(head.leaseUntil, now + GRACE), true
  end
  head.seenAt = now
end

local function followWriter()
  excuseOutage()
  if args.total or args.error then
    head.isClosed, head.total, head.error = true, args.total, args.error
  elseif args.lease then
    head.leaseUntil, head.wasExcused = now + args.lease, nil
  elseif now > head.leaseUntil and head.parent and args.parentLives ~= false then
    answer.parent = args.parentLives == nil and head.parent or nil
  elseif now > head.leaseUntil then
    head.isClosed, head.error = true, droverError('LEASE_LOST', 'Its producer died, or lost its connection to Redis.')
  end
end

-- Returns the counts, the bytes of the books, and whether every book is closed.
local function addUp()
  local counts, bytes, isClosed = { total = 0, completed = 0, failed = 0, cancelled = 0, expired = 0 }, HEAD_BYTES, true
  for shard = 1, head.shards do
    local summary = head.summaries[shard] or { counts = {}, bytes = 0, cancels = 0 }
    for name, count in pairs(summary.counts) do counts[name] = counts[name] + count end
    bytes, isClosed = bytes + summary.bytes, isClosed and summary.isClosed
    if head.isClosed and not summary.isClosed or summary.cancels < head.cancels then table.insert(answer.behind, shard - 1) end
  end
  return counts, bytes, isClosed and head.isClosed
end

local function finish(state, ending)
  head.state, ending.attempts, ending.previous = state, '0', withdraw(id)
  conclude(id, state, readEnding(id), ending)
  barFromRunning(id)
end

local function fail(written, cause)
  local message = string.format('The fan-out stopped with %d written, and is not whole. ', written) .. cause.message
  finish('failed', { error = { name = 'DroverError', code = cause.name == 'DroverError' and cause.code or 'INVALID_INPUT',
    message = message, cause = cause } })
end

local function advance()
  if not head.state and (finishedOn or not exists) then followTask() end
  if args.cancel and args.cancel ~= head.lastCancel or isCancelling and head.cancels == 0 then
    head.lastCancel = args.cancel
    cancelChildren()
  end
  if not head.isClosed then followWriter() end

  local counts, bytes, isClosed = addUp()
  local json = exists and showCounts(id, counts)
  if isClosed and head.total and head.total ~= counts.total and not head.error then
    head.error = droverError('REDIS_ERROR', string.format('Redis has lost some of its %d children.', head.total))
  end
  if isClosed and head.error and not head.state then fail(counts.total, head.error) end
  if isClosed and not head.settled and fanOutBooks().openCount(counts) == 0 then
    head.settled, head.settledAt, head.bytes = counts, now, bytes
    if not head.state and head.cancels > 0 then finish('cancelled', { error = cancellation() }) end
    if not head.state then finish('completed', { result = json }) end
  end
  answer.written = counts.total
end

-- The head goes last, since it is what sees to the books.
local function remove()
  releaseWeight(id, head)
  for shard = 1, head.shards do
    if not (head.summaries[shard] or {}).isGone then table.insert(answer.behind, shard - 1) end
  end
  if answer.behind[1] then return false end
  call('DEL', Key.fanOutHead .. id)
  endVisits(id)
  return true
end

takeSummaries()
if not head.isRemoved then advance() end
if args.handOff and not head.isTold then postHandOff(args.handOff) end
head.isTold = head.isTold or args.isTold
head.isRemoved = head.isRemoved or head.settled and head.isTold and not exists
local isGone = head.isRemoved and remove()
if not isGone then writeHead(id, head) end

if head.settled and not head.isTold then
  answer.onSettled = { json = call('HGET', Key.fanOutHead .. id, 'onSettled'), state = head.state, counts = head.settled }
elseif head.settled and not head.isRemoved and retainFanOut(id, head, args.parentLives) then
  answer.parent = head.parent
end
-- In case the caller dies before it has done what it is told here.
if not isGone and (not head.settled or answer.onSettled or answer.behind[1]) then
  local lapse = not head.isClosed and head.leaseUntil >= now and head.leaseUntil + 1 or math.huge
  call('ZADD', Key.fanOuts, 'LT', integer(math.min(now + restOfBook(0, true), lapse)), id)
end

answer.orders = { isClosed = head.isClosed, cancels = head.cancels, isRemoved = head.isRemoved or nil }
answer.outcome = head.error and 'abandoned' or head.total and 'whole' or head.cancels > 0 and 'cancelled' or 'abandoned'
answer.state, answer.isSettled, answer.posted = head.state, head.settled ~= nil, handOffs.posted
return reply(answer)
