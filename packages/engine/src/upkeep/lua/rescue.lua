--@provides rescueOrphans
-- Finds running tasks whose lease has expired, and puts them back or ends them.
--@use scripts/base leases/lease queues/queue queues/ready runs/history runs/stopped-run tasks/conclude tasks/withdraw
--@use upkeep/suspicion

local function reasonToFail(job, lost, ranAlone, isWorkflow)
  if call('HGET', Key.meta, 'drover.onOrphan') == 'fail' then
    return 'The worker that ran this task died, and its queue has onOrphan: \'fail\'. Check what it did before retrying it.'
  end
  if ranAlone and (not isWorkflow or lost >= Shared.MAX_WORKFLOW_CRASHES) then
    return 'This task keeps killing its worker: it lost its lease ' .. crashesInARow(job, lost) ..
      ' times in a row, the last while running alone. Look for a crash, a memory leak or an endless loop in its handler.'
  end
end

-- Returns the task's name if it has failed.
local function rescueOne(id)
  local task = leaveActive(id) and readEnding(id)
  if not task then return end
  local job = base .. id
  local storedPriority, attempts, node, isWorkflow = unpack(call('HMGET', job, 'priority', 'atm', 'pb', 'd.version'))
  local priority = tonumber(storedPriority) or 0
  -- It was only being given its key, so none of its code has run.
  if call('ZSCORE', Key.keying, id) then
    call('HINCRBY', job, 'ats', '-1')
    pushFront(id, priority)
    return
  end

  call('HINCRBY', job, 'stc', '1')
  local lost, ranAlone = countCrash(job)
  addHistory(id, 'orphaned', (tonumber(attempts) or 0) + 1, node,
    droverError('LEASE_LOST', 'The worker stopped renewing its lease.'))
  local reason = reasonToFail(job, lost, ranAlone, isWorkflow)
  if task.cancel and not isWorkflow then
    conclude(id, 'cancelled', task, { error = cancellation() })
  elseif reason then
    flagIfStopped(id, task, reason)
    conclude(id, 'failed', task, { error = droverError('PROCESS_DIED', reason) })
    return task.name
  else
    -- The newest claim is rescued first, so they keep their order. A key's tasks have an order of their own.
    if task.links and task.links.key then pushFront(id, priority) else pushBeforeFirst(id, priority) end
    emit('stalled', 'jobId', id)
  end
end

-- Looks at `count` running tasks, starting `offset` from the oldest. Returns the rescued ids, the next offset if any,
-- and the names of those that have failed.
local function rescueOrphans(offset, count)
  local ids = call('LRANGE', Key.active, integer(-offset - count), integer(-offset - 1))
  local rescued, failed, lockKeys = {}, {}, {}
  if not ids[1] then return rescued end
  for index, id in ipairs(ids) do lockKeys[index] = base .. id .. Name.lock end
  for index, lock in ipairs(call('MGET', unpack(lockKeys))) do
    if not lock then
      local name = rescueOne(ids[index])
      if name then failed[#failed + 1] = name end
      rescued[#rescued + 1] = ids[index]
    end
  end
  return rescued, #ids == count and offset + count - #rescued or nil, failed
end
