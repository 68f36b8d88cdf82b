#!lua flags=allow-oom
-- Applies args.action to each of the tasks args.ids that is in one of the states args.from.
-- args.liveSecrets, if given, has the fingerprints of the secrets that live nodes have, with spaces between.
-- args.edit, if given, replaces the input of the one task that is retried.
-- A repeat of args.request within args.remember milliseconds gets the first answer.
-- Returns { outcomes, whether it left any hand-offs }. An outcome is 'done', 'not-found', the state that ruled the
-- action out, 'duplicate' (another task has its unique key), 'begun' (a workflow with steps to undo), 'not-workflow',
-- 'fan-out', 'goes-on' or 'edited' (see admin/edit.lua), or { refusal = why a run cannot go on at its step }.
--@use scripts/base fan-out/on-demand feeds/feed hand-offs/post leases/lease queues/queue results/outcomes
--@use admin/edit retention/remove runs/retry-step
--@use stock/on-demand tasks/conclude tasks/enter tasks/state tasks/withdraw
local receiptKey = Key.changeReceipt .. args.request
local receipt = call('GET', receiptKey)
if receipt then return reply({ cmsgpack.unpack(receipt), true }) end

local actions = {}

local function leaveFinished(id, state)
  if call('ZREM', state == 'completed' and Key.completed or Key.failed, id) == 0 then return false end
  if state == 'cancelled' or state == 'expired' then call('ZREM', own .. state, id) end
  forgetOutcome(id)
  return true
end

-- `ats` stays: it tells this run's lease from an earlier one.
function actions.retry(id, state, task, goesOn)
  if task.isFanOut then return 'fan-out' end
  local job, links = base .. id, task.links
  local rival = links and links.unique and call('HGET', Key.unique, links.unique)
  if rival and rival ~= id and call('EXISTS', base .. rival) == 1 then return 'duplicate' end
  local refusal = args.edit and editRefusal(job, args.edit)
  if refusal then return refusal end
  if not leaveFinished(id, state) then return 'running' end
  if args.edit then applyEdit(job, args.edit) end
  if links and links.unique then call('HSET', Key.unique, links.unique, id) end
  call('HDEL', job, 'finishedOn', 'processedOn', 'failedReason', 'stacktrace', 'd.error', 'stc', 'd.bounces', 'd.needs')
  -- A workflow's steps count their own attempts. The run knows a retry by its higher attempt, which only failing uses up.
  if call('HEXISTS', job, 'd.version') == 0 then
    call('HDEL', job, 'atm')
  else
    if state ~= 'failed' then call('HINCRBY', job, 'atm', 1) end
    directRetry(job, goesOn)
  end
  call('HSET', job, 'd.readyAt', nowText)
  if queue.hasFanOuts and noteIfChild(id, 'open') then handOffs.posted = true end
  if task.feed then call('SADD', Key.noted, id) end
  if task.feed and call('EXISTS', Key.feed .. id) == 1 then openFeed(id) end
  if task.needsStock then stock().rejoinParent(id, state == 'cancelled') end
  if isOurs(id) or not stock().awaitChildren(id) then makeReadyAgain(id, 'failed') end
end

function actions.retryStep(id, state, task)
  if not isWorkflowRun(base .. id) then return 'not-workflow' end
  local refusal = retryStepRefusal(base .. id)
  if refusal then return { refusal = refusal } end
  return actions.retry(id, state, task, true)
end

function actions.runNow(id, state)
  if not withdraw(id) then return state end
  call('HSET', base .. id, 'd.readyAt', nowText)
  if (tonumber(call('HGET', base .. id, 'd.due')) or 0) > now then call('HSET', base .. id, 'd.due', nowText) end
  makeReadyAgain(id, 'delayed')
end

function actions.cancel(id)
  cancelTask(id)
end

-- It ends as cancelled first, so that its key, its caller and whoever awaits its result are all released.
local function discard(id, task, previous)
  call('HDEL', base .. id, 'd.attention')
  if task.links then task.links.keepResult = nil end
  -- Its output goes. Its end stays for those who watch it now.
  if task.feed then dropFeed(id) end
  task.feed = task.feed and call('HEXISTS', Key.followers, id) == 1 and 'end'
  conclude(id, 'cancelled', task, { error = cancellation(), previous = previous, discard = true })
end

-- As job.remove() does, and before the job's end could count as a failure with its parent.
local function untie(id, task)
  if not task.needsStock then return end
  stock().leaveParent(id)
  stock().freeDeduplicationId(id)
end

-- A run that has begun is spared, unless it has been cancelled and no worker has the secret that its undos need.
local function isSpared(id)
  local version, cancel, needs = unpack(call('HMGET', base .. id, 'd.version', 'd.cancel', 'd.needs'))
  local isStranded = cancel and needs and args.liveSecrets and not string.find(args.liveSecrets, needs, 1, true)
  return version and not isStranded
end

function actions.delete(id, state, task)
  local previous
  if leaveFinished(id, state) then
    previous = state == 'completed' and state or 'failed'
    untie(id, task)
    deleteJobs({ id })
    if task.feed then dropFeed(id) end
  else
    if args.action ~= 'evict' and isSpared(id) then return 'begun' end
    previous = withdraw(id)
    if not previous then return 'running' end
    untie(id, task)
    discard(id, task, previous)
  end
  if task.isFanOut then call('ZADD', Key.fanOuts, 'XX', nowText, id); handOffs.posted = true end
  emit('removed', 'jobId', id, 'prev', previous)
end

-- For a queue that is being deleted: a running task loses its lease, and its worker is told to abort it.
function actions.evict(id, state, task)
  -- Or its BullMQ job scheduler would add the next job.
  if call('HDEL', base .. id, 'rjk') == 1 then task = readEnding(id) end
  if state ~= 'running' then return actions.delete(id, state, task) end
  cancelTask(id)
  leaveActive(id)
  call('DEL', base .. id .. Name.lock)
  untie(id, task)
  discard(id, task, 'active')
end

local allowed, outcomes = {}, {}
for _, state in ipairs(args.from) do allowed[state] = true end

for index, id in ipairs(args.ids) do
  local task = readEnding(id)
  local state = task and stateOf(id)
  if not task then
    local hadFeed = args.action == 'delete' and dropFeed(id)
    outcomes[index] = args.action == 'delete' and (forgetOutcome(id) or hadFeed) and 'done' or 'not-found'
  elseif allowed[state] then
    outcomes[index] = actions[args.action](id, state, task) or 'done'
  else
    outcomes[index] = state
  end
end
call('SET', receiptKey, cmsgpack.pack(outcomes), 'PX', args.remember)
return reply({ outcomes, handOffs.posted })
