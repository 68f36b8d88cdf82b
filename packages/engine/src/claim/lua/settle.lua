--@provides settleOne
-- Applies how a run ended.
--@use scripts/base feeds/feed fleet/notify hand-offs/post leases/lease limits/key-gate limits/keys limits/limiter
--@use queues/delayed queues/queue queues/ready retention/remove runs/history runs/last-write runs/stopped-run
--@use tasks/conclude tasks/enter claim/unserved tasks/withdraw upkeep/suspicion

-- `index` is the sorted set that tells why it waits, if not because it was scheduled.
local function runLater(id, task, due, index)
  local key = task.links and task.links.key
  if key and not limitsOf(key).ordered then leaveKey(id, key) end
  if not due then
    call('ZADD', Key.suspended, '+inf', id)
    call('ZADD', Key.parked, nowText, id)
    return emit('waiting-children', 'jobId', id, 'prev', 'active')
  end
  call('HSET', base .. id, 'delay', integer(math.max(0, due - now)), 'd.readyAt', integer(math.max(due, now)))
  if due <= now then return makeReady(id, priorityOf(id), task.links, 'active') end
  if index then call('ZADD', index, integer(due), id) end
  pushDelayed(id, due)
end

-- For a claim that led to no start, whatever becomes of the task. One that was only for keying was not charged.
local function undoClaim(id, task)
  if not call('ZSCORE', Key.keying, id) then refundRate(id) end
  task.started = call('HINCRBY', base .. id, 'ats', '-1')
  if task.started > 0 then return end
  call('HDEL', base .. id, 'processedOn', 'pb')
  -- A sweep drops the deadline of a task that is claimed.
  if task.links and task.links.expires then call('ZADD', Key.expiring, integer(task.links.expires), id) end
end

local transitions = {}

function transitions.completed(id, task, result, attempts, options)
  conclude(id, 'completed', task, { result = result, attempts = attempts, discard = options and options.discard,
    isWorkflow = options and options.isWorkflow })
end

function transitions.failed(id, task, error, attempts, options)
  addHistory(id, 'failed', tonumber(attempts), args.node, error)
  conclude(id, 'failed', task, { error = error, attempts = attempts, exhausted = options.exhausted,
    discard = options.discard })
end

function transitions.cancelled(id, task, error, attempts)
  conclude(id, 'cancelled', task, { error = error or cancellation(), attempts = attempts })
end

function transitions.retry(id, task, error, attempts, options)
  addHistory(id, 'failed', tonumber(attempts), args.node, error)
  writeError(id, error)
  -- A workflow run that has begun takes a higher attempt for an operator's retry, so its setbacks are counted apart.
  if call('HEXISTS', base .. id, 'd.version') == 1 then
    call('HINCRBY', base .. id, 'd.setbacks', '1')
  else
    call('HSET', base .. id, 'atm', attempts)
  end
  runLater(id, task, options.at or now + options.delay, Key.retrying)
end

function transitions.snooze(id, task, delay)
  runLater(id, task, now + delay)
end

function transitions.suspend(id, task, untilTime)
  call('HDEL', base .. id, 'd.setbacks')
  runLater(id, task, untilTime, Key.suspended)
end

function transitions.interrupted(id)
  pushFront(id, priorityOf(id))
end

-- The process of a pool died under a workflow, which counts that as it does a lost worker.
function transitions.crashed(id, _, error, attempts)
  addHistory(id, 'orphaned', tonumber(attempts), args.node, error)
  countCrash(base .. id)
  pushFront(id, priorityOf(id))
end

function transitions.unstarted(id)
  -- It was to run alone. Its next worker may die of something else before it does.
  call('HDEL', base .. id, 'd.alone')
  pushFront(id, priorityOf(id))
end

-- It was prefetched, or would have overtaken such tasks. A worker gives them back last first, which keeps their order.
function transitions.returned(id)
  pushBeforeFirst(id, priorityOf(id))
end

-- This worker has no handler for it, or lacks the secret `needs`. The more such tasks there are, the longer each rests, which bounds the churn.
-- A worker that has what it takes ends the rest early: see rouse.lua.
function transitions.unserved(id, task, needs, _, options)
  if not options.keepsPlace then call('ZREM', Key.keying, id) end
  if needs then call('HSET', base .. id, 'd.needs', needs) end
  local bounces = call('HINCRBY', base .. id, 'd.bounces', '1')
  local rest = math.min(100 * 2 ^ math.min(bounces, 5), 2000) + math.min(call('ZCARD', Key.unserved) * 2, 600000)
  noteUnserved(id, now + rest)
  runLater(id, task, now + rest, Key.unserved)
end

function transitions.keyed(id, task, key, _, options)
  local links = task.links or {}
  links.key, links.rawKey = key, nil
  call('HSET', base .. id, 'd.links', cjson.encode(links))
  -- A move was cut short, and the key has changed since.
  call('HDEL', base .. id, 'd.movedTo')
  call('HSETNX', Key.keyGroups, groupOf(key), options.keyLimits)
  finishKeying(id, key, priorityOf(id))
end

-- It has been copied to its key's shard, number `shard`, where everything that concerns it must follow.
function transitions.moved(id, task, shard)
  for _, index in ipairs({ Key.keying, Key.expiring }) do call('ZREM', index, id) end
  call('HDEL', Key.awaited, id)
  call('SREM', Key.noted, id)
  for client in string.gmatch(task.watchers or '', '%S+') do notify(client, { type = 'moved', shard = own, jobId = id }) end
  tellFollowers(id)
  -- One from before an operator's retry would have the task looked for here.
  if task.feed then dropFeed(id) end
  if task.cancel then postHandOff(cjson.encode({ type = 'cancel-moved', jobId = id, shard = shard })) end
  deleteJobs({ id })
end

-- What a pending cancellation makes of an outcome.
local function underCancellation(id, type, options)
  if type == 'moved' then return type end
  if call('HEXISTS', base .. id, 'd.version') == 0 then return 'cancelled' end
  -- A workflow runs again until it has seen the cancellation and undone its steps.
  if type == 'completed' then return 'interrupted' end
  if type == 'failed' then return 'cancelled' end
  if type == 'suspend' and not options.cancelling then return 'refused' end
  return type
end

-- Takes the lock's value, whether the caller has taken the task out of `active`, and a Settlement, whose last four may be false.
-- Returns the type that was applied, 'lost' without the lease, or 'refused' for a suspension that would miss something.
local function settleOne(lock, wasActive, id, token, started, type, value, attempts, options, startedAt)
  value, attempts, options = value or nil, attempts or nil, options or nil
  local task = holdsLease(id, token, started, lock) and readEnding(id)
  if not task then return 'lost' end
  if (options and options.committed or 0) > 0 and not lastWrite(base .. id, token, options.committed) then
    if type == 'suspend' then return 'lost' end
    -- It has left `active` already, where a rescue would look for it.
    type = 'interrupted'
  end
  local failure = (type == 'failed' or type == 'cancelled') and (value or cancellation())
  local isUnused = type == 'unstarted' or type == 'returned' or type == 'keyed' or type == 'unserved' and not options.hasRun
  if task.cancel then
    local changed = underCancellation(id, type, options)
    if changed ~= type then type, value = changed, nil end
  end
  if type == 'suspend' and (tonumber(call('HGET', base .. id, 'd.unread')) or 0) > 0 then type = 'refused' end
  if type == 'refused' then return type end
  if not (wasActive or leaveActive(id)) then return 'lost' end
  if isUnused then undoClaim(id, task) elseif startedAt then call('HSET', base .. id, 'processedOn', startedAt) end
  if options and options.survived then call('HDEL', base .. id, 'd.lost', 'd.alone', 'd.groups') end
  if failure then flagIfStopped(id, task, options and options.stopReason or failure.message) end
  -- A hand-over replaces the lock with its own, so this one goes first.
  if task.needsStock then call('DEL', base .. id .. Name.lock) end
  transitions[type](id, task, value, attempts, options)
  return type, task.needsStock
end
