--@provides withdraw cancellation expiry cancelTask expireTask
-- Takes a task that is not running out of whichever state holds it, and cancels or expires tasks.
--@use scripts/base fleet/notify hand-offs/post limits/keys queues/delayed queues/ready shared-limits/line tasks/conclude
--@use tasks/enter

-- Returns the BullMQ state that it left, or nil if it is running or has ended.
local function withdraw(id)
  flushReady()
  flushDelayed()
  local previous = call('ZREM', Key.prioritized, id) == 1 and 'prioritized'
    or call('ZREM', Key.delayed, id) == 1 and 'delayed'
    or (keys.unparked[id] or leaveLine(id) or call('ZREM', Key.parked, id) == 1) and 'waiting-children'
    -- Only other clients' jobs are in the lists, where removal takes a scan.
    or call('HEXISTS', base .. id, 'finishedOn') == 0 and not call('LPOS', Key.active, id)
      and (call('LREM', Key.wait, '-1', id) == 1 or call('LREM', Key.paused, '-1', id) == 1) and 'waiting'
  if not previous then return nil end
  for _, index in ipairs({ Key.retrying, Key.suspended, Key.unserved }) do call('ZREM', index, id) end
  return previous
end

local function cancellation()
  return droverError('TASK_CANCELLED', Shared.CANCELLED_MESSAGE)
end

local function expiry()
  return droverError('TASK_EXPIRED', Shared.EXPIRED_MESSAGE)
end

-- Returns 'cancelled', 'cancelling', 'finished' or 'not-found'.
local function cancelTask(id)
  local task = readEnding(id)
  if not task then return call('EXISTS', Key.keptOutcome .. id) == 1 and 'finished' or 'not-found' end
  local finishedOn, hasBegun, node = unpack(call('HMGET', base .. id, 'finishedOn', 'd.version', 'pb'))
  if finishedOn then return 'finished' end
  if task.isFanOut then
    -- It ends once its children have: see fan-out/report.lua.
    call('HSET', base .. id, 'd.cancel', nowText)
    call('ZADD', Key.fanOuts, nowText, id)
    handOffs.posted = true
    return 'cancelling'
  end

  -- A workflow that has begun must run once more, to undo its steps.
  local previous = not hasBegun and withdraw(id)
  if previous then
    conclude(id, 'cancelled', task, { error = cancellation(), previous = previous })
    return 'cancelled'
  end
  call('HSET', base .. id, 'd.cancel', nowText)
  call('SADD', Key.noted, id)
  if not resume(id) and node then notify(node, { type = 'cancel', shard = own, jobId = id }) end
  return 'cancelling'
end

-- Ends a task whose time to start has passed, unless it has started.
local function expireTask(id)
  local task = readEnding(id)
  local expires = task and task.started == 0 and task.links and task.links.expires
  local previous = expires and expires <= now and withdraw(id)
  if previous then conclude(id, 'expired', task, { error = expiry(), previous = previous }) end
end
