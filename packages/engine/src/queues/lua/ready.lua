--@provides ready currentOrder nextOrder priorityOf announceReady pushReady pushFront pushBeforeFirst flushReady
-- Tasks that can start: BullMQ's `prioritized` set, or its list for a job with priority 0.
--@use scripts/base queues/queue stock/on-demand

local ready = { scored = {}, listed = {}, counter = nil, storedCounter = nil, needsMarker = false, pausedList = nil }

-- batchedBackend, which has no keys of its own, writes what BullMQ 6 does.
local function listKey()
  if not (queue.paused and own) then return Key.wait end
  ready.pausedList = ready.pausedList or stock().gatherList(base)
  return ready.pausedList
end

local function currentOrder()
  if not ready.counter then
    ready.counter = tonumber(call('GET', Key.readyCounter)) or 0
    ready.storedCounter = ready.counter
  end
  return ready.counter
end

-- Numbers tasks in the order in which they become ready.
local function nextOrder()
  ready.counter = (ready.counter or currentOrder()) + 1
  return ready.counter
end

local function priorityOf(id)
  return tonumber(call('HGET', base .. id, 'priority')) or 0
end

local function bufferScored(id, score)
  local scored = ready.scored
  local count = #scored
  scored[count + 1], scored[count + 2] = integer(score), id
end

local function announceReady(id, previous)
  ready.needsMarker = true
  if previous then emit('waiting', 'jobId', id, 'prev', previous) else emit('waiting', 'jobId', id) end
end

-- `previous` is the BullMQ state that it leaves, if any.
local function pushReady(id, priority, previous)
  if priority ~= 0 then
    bufferScored(id, readyScore(priority, nextOrder()))
  elseif (previous == 'active' or previous == 'failed')
    and (decodeJson(call('HGET', base .. id, 'opts')) or {}).lifo == true then
    call('RPUSH', listKey(), id)
  else
    ready.listed[#ready.listed + 1] = id
  end
  announceReady(id, previous)
end

-- For a task that has waited its turn once already.
local function pushFront(id, priority)
  if priority == 0 then call('RPUSH', listKey(), id) else bufferScored(id, readyScore(priority, 0)) end
  announceReady(id, 'active')
end

-- The same, but each goes before the one that was pushed last. It takes a number in line that a claim has left free.
local function pushBeforeFirst(id, priority)
  if priority == 0 then return pushFront(id, priority) end
  ready.firsts = ready.firsts or {}
  local front = readyScore(priority, 0)
  local first = ready.firsts[priority] or tonumber(call('ZRANGE', Key.prioritized, '(' .. integer(front),
    '(' .. integer(front + Shared.PRIORITY_SPAN), 'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')[2])
    or readyScore(priority, currentOrder() + 1)
  ready.firsts[priority] = math.max(front, first - 1)
  bufferScored(id, ready.firsts[priority])
  announceReady(id, 'active')
end

-- Call it before reading either structure.
local function flushReady()
  if ready.scored[1] then callMany('ZADD', Key.prioritized, ready.scored); ready.scored = {} end
  if ready.listed[1] then callMany('LPUSH', listKey(), ready.listed); ready.listed = {} end
  if ready.counter and ready.counter > ready.storedCounter then
    call('SET', Key.readyCounter, integer(ready.counter))
    ready.storedCounter = ready.counter
  end
end

flushers[#flushers + 1] = function()
  flushReady()
  if ready.pausedList then stock().watchPause(ready.pausedList) end
  if ready.needsMarker and concurrencyRoom() > 0 then wakeWorker() end
end
