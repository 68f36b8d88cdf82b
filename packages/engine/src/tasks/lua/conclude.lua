--@provides readEnding droverError tellParent writeError conclude
-- Ends a task, in any of the four final states, with everything that hangs on its end.
--@use scripts/base enqueue/unique fan-out/on-demand feeds/feed fleet/notify hand-offs/post limits/keys queues/queue
--@use retention/failed retention/finished stock/hand-over

dropSurplus.failed = dropSurplusFailed

-- What conclude() needs to know of a task, or nil if there is no such task.
local function readEnding(id)
  local started, links, cancel, watchers, parent, deduplicationId, name, repeats, isFanOut, feed = unpack(redis.pcall('HMGET',
    base .. id, 'ats', 'd.links', 'd.cancel', 'd.watchers', 'parentKey', 'deid', 'name', 'rjk', 'd.fanOut', 'd.feed'))
  if not name then return nil end
  return { started = tonumber(started) or 0, links = decodeJson(links), cancel = cancel, watchers = watchers,
    needsStock = parent or deduplicationId or repeats, name = name, isFanOut = isFanOut, feed = feed }
end

local function droverError(code, message)
  return { name = 'DroverError', code = code, message = message }
end

local function tellParent(id, parent, state, result, error)
  call('HDEL', Key.awaited, id)
  postHandOff(cjson.encode({ type = 'child-end', to = parent.id,
    message = { type = 'child', call = parent.call, id = id, state = state, result = result, error = error,
      needsAttention = state ~= 'completed' and call('HEXISTS', base .. id, 'd.attention') == 1 or nil } }))
end

-- A book is spared the errors that every cancelled or expired child has.
local function tellFanOut(id, state, ending)
  local message = state ~= 'failed' and ending.error and ending.error.message
  local isUsual = message == Shared.CANCELLED_MESSAGE or message == Shared.EXPIRED_MESSAGE
  local outcome = ending.result or not isUsual and ending.error and cjson.encode(ending.error)
  if noteIfChild(id, state, outcome) then handOffs.posted = true end
end

local function releaseUnique(id, field, started)
  if call('HGET', Key.unique, field) == id then call('HDEL', Key.unique, field) end
  -- A claim that was only for keying is no start.
  if started <= (call('ZSCORE', Key.keying, id) and 1 or 0) then freeTimedKey(id, field) end
end

local function releaseLinks(id, task, state, result, error)
  local links = task.links
  if not next(links) and task.started == 0 then noteUnstarted(id) end
  if links.key then leaveKey(id, links.key) end
  if links.expires then
    call('ZREM', Key.expiring, id)
    -- Or it would expire again as soon as someone retried it.
    links.expires = nil
    if state ~= 'completed' then call('HSET', base .. id, 'd.links', cjson.encode(links)) end
  end
  if links.unique then releaseUnique(id, links.unique, task.started) end
  -- Only of its first end: an operator can retry it.
  if links.parent and call('HEXISTS', Key.awaited, id) == 1 then tellParent(id, links.parent, state, result, error) end
end

local function keepOutcome(id, task, state, ending)
  local key = Key.keptOutcome .. id
  local enqueuedAt, attempts = unpack(call('HMGET', base .. id, 'timestamp', 'atm'))
  call('HSET', key, 'name', task.name, 'state', state, 'timestamp', enqueuedAt, 'finishedOn', nowText,
    'atm', ending.attempts or attempts or '0', 'returnvalue', ending.result or '',
    'd.error', ending.error and cjson.encode(ending.error) or '')
  if task.feed then call('HSET', key, 'd.feed', task.feed) end
  call('PEXPIRE', key, integer(task.links.keepResult))
end

-- The outcome waits in each client's box until that has read it, whatever retention does. Only a small one goes in the
-- notice too, since Redis drops a subscriber that falls behind. A client without a box has nothing but the notice.
local function tellWatchers(id, task, state, ending)
  local error = ending.error and cjson.encode(ending.error)
  local isSmall = #(ending.result or error or '') <= 4096
  for client in string.gmatch(task.watchers, '%S+') do
    local box = Key.resultBox .. client
    local hasBox = call('EXISTS', box) == 1
    if hasBox then call('HSET', box, id, cmsgpack.pack({ task.name, state, ending.result or false, error or false })) end
    notify(client, hasBox and not isSmall and { type = 'boxed', shard = own, jobId = id }
      or { type = 'ended', shard = own, jobId = id, state = state, result = ending.result, error = ending.error })
  end
  call('HDEL', base .. id, 'd.watchers')
end

local function postFailure(id, task, ending)
  local handler = decodeJson(call('HGET', Key.settings, 'onFailure:' .. task.name))
  if not handler then return end
  local input, attempts = unpack(call('HMGET', base .. id, 'data', 'atm'))
  postHandOff(cjson.encode({ type = 'failure', handler = handler, jobId = id, task = task.name, input = input or '',
    attempts = tonumber(ending.attempts or attempts) or 0, error = ending.error, at = now }))
end

local function writeError(id, error)
  local stack = error.stack and cjson.encode({ error.stack }) or '[]'
  call('HSET', base .. id, 'failedReason', error.message, 'stacktrace', stack, 'd.error', cjson.encode(error))
end

local function announceFailure(id, ending)
  local reason = ending.error.message
  if #reason > Shared.MAX_TEXT_IN_EVENT and isOurs(id) then
    -- A part of a sealed text could never be opened.
    reason = string.find(reason, Shared.SEALED_START, 1, true) and 'encrypted' or string.sub(reason, 1, Shared.MAX_TEXT_IN_EVENT)
  end
  emit('failed', 'jobId', id, 'failedReason', reason, 'prev', ending.previous or 'active')
  if ending.exhausted then emit('retries-exhausted', 'jobId', id, 'attemptsMade', ending.attempts) end
end

-- The caller has taken the task out of its BullMQ state. `task` is from readEnding(). `ending` has `result` (text) or
-- `error` (a table), and may have `attempts` (text), `exhausted`, `discard`, `isWorkflow` and `previous`.
local function conclude(id, state, task, ending)
  local set = state == 'completed' and 'completed' or 'failed'
  countEnd(state)
  if task.cancel or task.watchers or task.feed then call('SREM', Key.noted, id) end
  if task.feed then keepFeedEnd(id, state, task, ending); tellFollowers(id) end
  if task.links then
    releaseLinks(id, task, state, ending.result, ending.error)
    if task.links.keepResult and not task.links.standIn then keepOutcome(id, task, state, ending) end
  end
  if queue.hasFanOuts then tellFanOut(id, state, ending) end
  if task.watchers then tellWatchers(id, task, state, ending) end
  if set == 'failed' then
    writeError(id, ending.error)
    call('HDEL', base .. id, 'defa', 'd.cancel', 'd.lost', 'd.alone', 'd.groups')
    for _, index in ipairs({ Key.keying, Key.cancelled, Key.expired }) do call('ZREM', index, id) end
    if state == 'failed' and not task.isFanOut then postFailure(id, task, ending) end
  end

  local kept = true
  if task.needsStock then
    handOverToStock(id, state, ending)
  else
    local pinned = (set == 'failed' or ending.isWorkflow) and call('HEXISTS', base .. id, 'd.attention') == 1
      or task.isFanOut and not ending.discard
    kept = record(id, state, ending.result, ending.attempts, ending.discard, pinned)
    if set == 'failed' then announceFailure(id, ending) else announceResult(id, ending.result) end
  end
  if kept and state ~= set then call('ZADD', own .. state, nowText, id) end
end
