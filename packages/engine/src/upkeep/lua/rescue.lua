-- Finds running tasks whose lease has expired, and puts them back or ends them.
--@use leases/lease
--@use tasks/withdraw
--@use runs/history
--@use runs/stopped-run

-- A workflow fails its own step at three; this is for one that never gets that far.
local MAX_LOST_BY_WORKFLOW = 6

local function reasonToFail(lost, ranAlone, isWorkflow)
  if call('HGET', base .. 'meta', 'drover.onOrphan') == 'fail' then
    return 'The worker that ran this task died, and its queue has onOrphan: \'fail\'. Check what it did before retrying it.'
  end
  if isWorkflow and lost >= MAX_LOST_BY_WORKFLOW or not isWorkflow and ranAlone then
    return 'This task keeps killing its worker: it lost its lease ' .. lost ..
      ' times in a row, the last while running alone. Look for a crash, a memory leak or an endless loop in its handler.'
  end
end

local function rescueOne(id)
  local task = leaveActive(id) and readEnding(id)
  if not task then return end
  local job = base .. id
  local fields = call('HMGET', job, 'priority', 'atm', 'pb', 'd.alone', 'd.version')
  local priority = tonumber(fields[1]) or 0
  -- It was only being given its key, so none of its code has run.
  if call('ZSCORE', keyingKey, id) then
    call('HINCRBY', job, 'ats', '-1')
    return pushFront(id, priority)
  end

  call('HINCRBY', job, 'stc', '1')
  local lost = call('HINCRBY', job, 'd.lost', '1')
  call('HDEL', job, 'd.alone')
  addHistory(id, 'orphaned', (tonumber(fields[2]) or 0) + 1, fields[3],
    droverError('LEASE_LOST', 'The worker stopped renewing its lease.'))
  local reason = reasonToFail(lost, fields[4], fields[5])
  if task.cancel and not fields[5] then
    conclude(id, 'cancelled', task, { error = cancellation() })
  elseif reason then
    flagIfStopped(id, task, reason)
    conclude(id, 'failed', task, { error = droverError('PROCESS_DIED', reason) })
  else
    pushFront(id, priority)
    emit('stalled', 'jobId', id)
  end
end

-- Looks at `count` running tasks, starting `offset` from the oldest. Returns the rescued ids, and the next offset if any.
local function rescueOrphans(offset, count)
  local ids = call('LRANGE', activeKey, integer(-offset - count), integer(-offset - 1))
  local rescued, lockKeys = {}, {}
  if not ids[1] then return rescued end
  for index, id in ipairs(ids) do lockKeys[index] = base .. id .. ':lock' end
  for index, lock in ipairs(call('MGET', unpack(lockKeys))) do
    if not lock then
      rescueOne(ids[index])
      rescued[#rescued + 1] = ids[index]
    end
  end
  return rescued, #ids == count and offset + count - #rescued or nil
end
