-- Completes jobs and claims their successors, as BullMQ's moveToFinished would, one after another.
--
-- args.jobs      { id, token, result, fetchNext, keepCount (-1 for all), keepAge (milliseconds, or false) } each
-- args.worker    { lockDuration, name, limiter, metrics }, from the worker's options
-- args.boundary  text that is in no job
-- Returns a list. First comes JSON that has for each job: BullMQ's error code; 'stock' if it has gained a parent; true
-- if it has a successor; or else { the rest of a rate limit, when a delayed job is due }. Then comes each successor:
-- its hash before the claim and its id, joined by the boundary, which is cheaper for both sides than JSON or a list.
--@use scripts/base claim/candidates leases/lease limits/window queues/delayed queues/queue queues/ready
--@use retention/remove
local NO_JOB, NO_LOCK, NOT_ACTIVE, PENDING_CHILDREN, LOCK_TAKEN, FAILED_CHILDREN = -1, -2, -3, -4, -6, -9
local CATCH_UP = 1000
local NOTHING = { 0, 0 }
local worker, replies, pieces = args.worker, {}, { '' }
local processedBy = worker.name and { 'pb', worker.name } or {}

if worker.limiter then
  queue.rateMax = queue.rateMax or worker.limiter.max
  queue.rateWindow = queue.rateWindow or math.floor(math.abs(worker.limiter.duration))
end

local function rateRoom()
  if not queue.rateMax then return math.huge end
  return windowRoom(Key.limiter, { max = queue.rateMax })
end

local function chargeRate(count)
  if queue.rateMax then chargeWindow(Key.limiter, { per = queue.rateWindow }, count) end
end

local function keysOf(jobs, suffix)
  local keys = {}
  for index = 1, #jobs do keys[index] = jobs[index].key .. suffix end
  return keys
end

local function objectionTo(job, lock, mayHaveChildren)
  local key = job.key
  local fields = call('HMGET', key, 'priority', 'parentKey')
  if not fields[1] and call('EXISTS', key) == 0 then return NO_JOB end
  if fields[2] then return 'stock' end
  if mayHaveChildren and call('EXISTS', key .. Name.dependencies) == 1 then return PENDING_CHILDREN end
  if mayHaveChildren and call('EXISTS', key .. Name.unsuccessful) == 1 then return FAILED_CHILDREN end
  if lock ~= job.token then return lock and LOCK_TAKEN or NO_LOCK end
end

local function retain(jobs, keepCount, keepAge)
  local entries = {}
  if keepCount == 0 then
    for index, job in ipairs(jobs) do entries[index] = job.id end
    return deleteJobs(entries)
  end
  for index, job in ipairs(jobs) do
    call('HINCRBY', job.key, 'atm', '1')
    call('HSET', job.key, 'returnvalue', job.result, 'finishedOn', nowText)
    entries[2 * index - 1], entries[2 * index] = nowText, job.id
  end
  callMany('ZADD', Key.completed, entries)
  if keepAge then dropOldestCompleted(math.min(call('ZCOUNT', Key.completed, '-inf', integer(now - keepAge)), CATCH_UP)) end
  if keepCount > 0 then dropOldestCompleted(surplusByCount('completed', keepCount)) end
end

-- Returns the jobs that were completed.
local function complete(jobs, keepCount, keepAge)
  local lockKeys = keysOf(jobs, Name.lock)
  local locks = call('MGET', unpack(lockKeys))
  local mayHaveChildren = call('EXISTS', unpack(keysOf(jobs, Name.dependencies))) > 0
    or call('EXISTS', unpack(keysOf(jobs, Name.unsuccessful))) > 0
  local completed, unlocked, unlockedIds = {}, {}, {}
  for index, job in ipairs(jobs) do
    local objection = objectionTo(job, locks[index], mayHaveChildren)
    if not objection then
      unlocked[#unlocked + 1], unlockedIds[#unlocked + 1] = lockKeys[index], job.id
      objection = not leaveActive(job.id) and NOT_ACTIVE
    end
    if not objection then
      completed[#completed + 1] = job
      emit('completed', 'jobId', job.id, 'returnvalue', job.result, 'prev', 'active')
    end
    replies[job.position] = objection or NOTHING
  end
  callMany('DEL', nil, unlocked)
  callMany('SREM', Key.stalled, unlockedIds)
  if completed[1] then retain(completed, keepCount, keepAge) end
  if completed[1] and worker.metrics then call('HINCRBY', Key.metrics .. 'completed', 'count', integer(#completed)) end
  return completed
end

local function promote(room)
  local ids = takeDue(CATCH_UP)
  for _, id in ipairs(ids) do
    pushReady(id, priorityOf(id), 'delayed')
    call('HSET', base .. id, 'delay', '0')
  end
  flushReady()
  ready.needsMarker = false
  if ids[1] and room > 0 then wakeWorker() end
end

-- All of `wait` comes before any job with a priority.
local function takeReady(count)
  local ids = {}
  for _, id in ipairs(call('RPOP', Key.wait, integer(count)) or {}) do
    -- BullMQ 4 kept its markers in the list.
    if string.sub(id, 1, 2) ~= '0:' then ids[#ids + 1] = id end
  end
  if #ids == count then return ids end
  local prioritized = call('ZRANGE', Key.prioritized, '0', integer(count - #ids - 1))
  removeReady(prioritized, nil, true)
  for _, id in ipairs(prioritized) do ids[#ids + 1] = id end
  if #ids < count then call('DEL', Key.readyCounter); ready.counter = nil end
  return ids
end

local function lease(id, token)
  local key = base .. id
  local hash = call('HGETALL', key)
  local started, doomed = '1', false
  for at = 1, #hash, 2 do
    local field = hash[at]
    if field == 'ats' then started = integer(hash[at + 1] + 1) elseif field == 'defa' then doomed = true end
  end
  call('HSET', key, 'processedOn', nowText, 'ats', started, unpack(processedBy))
  call('SET', key .. Name.lock, token, 'PX', worker.lockDuration)
  emit('active', 'jobId', id, 'prev', 'waiting')
  if not doomed then chargeRate(1) end
  hash[#hash + 1] = id
  pieces[#pieces + 1] = table.concat(hash, args.boundary)
end

-- Gives each of `jobs` a successor, as far as there are any. Returns whether nothing is held back or due later.
local function claimFor(jobs)
  local room = concurrencyRoom()
  promote(room)
  local _, windowEndsIn = rateRoom()
  local ids = room > 0 and not windowEndsIn and takeReady(#jobs)
  local due = ids and #ids < #jobs and nextDelayed()
  for index, job in ipairs(jobs) do
    local id = ids and ids[index]
    if id then lease(id, job.token) end
    replies[job.position] = id and true or { windowEndsIn or 0, math.floor(due or 0) }
  end
  if ids and ids[1] then callMany('LPUSH', Key.active, ids); wakeWorker() end
  return ids and not due
end

local function completeAndClaim(jobs, keepCount, keepAge)
  local completed, fetching = complete(jobs, keepCount, keepAge), {}
  for _, job in ipairs(completed) do
    if job.fetchNext then fetching[#fetching + 1] = job end
  end
  local nothingAhead = fetching[1] and claimFor(fetching)
  local last = completed[#completed]
  if last and (nothingAhead or not last.fetchNext) and call('EXISTS', Key.active, Key.wait, Key.prioritized) == 0 then
    emit('drained')
  end
end

-- Neighbours with the same retention go together. Under a limit each goes alone, for each changes what the next may do.
local group = {}
for position, fields in ipairs(args.jobs) do
  group[#group + 1] = { position = position, id = fields[1], key = base .. fields[1], token = fields[2],
    result = fields[3], fetchNext = fields[4] }
  local following = args.jobs[position + 1]
  if not following or following[5] ~= fields[5] or following[6] ~= fields[6] or queue.concurrency or queue.rateMax then
    completeAndClaim(group, fields[5], fields[6])
    group = {}
  end
end

reply()
pieces[1] = cjson.encode(replies)
return pieces
