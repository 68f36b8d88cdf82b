--@provides isRefusal addOnce
-- Adds a task unless another stands for it: one with its id, its unique key, or its burst.
--@use scripts/base enqueue/burst enqueue/sent enqueue/store enqueue/unique

-- task-writer.ts turns these answers into errors.
local function isRefusal(answer)
  return answer == Shared.NEEDS_KEY or answer == Shared.IS_WORKFLOW
end

-- If this id has been sent before, the task that stands for it: itself, or the one that absorbed it.
local function earlierSend(batch, id, extra)
  local standIn = wasSent(id) and id or extra and call('GET', Key.standIn .. id)
  if standIn or not (extra and extra.chosen) then return standIn end
  if call('EXISTS', base .. id, Key.keptOutcome .. id) > 0 then return id end
  local receipts = call('HGETALL', Key.addReceipt .. string.sub(id, 10, 13))
  for at = 1, #receipts, 2 do
    if receipts[at] ~= batch then
      local written, _, absorbed = unpack(cmsgpack.unpack(receipts[at + 1]))
      standIn = string.find(written, id, 1, true) and id or absorbed and absorbed[id]
      if standIn then return standIn end
    end
  end
end

local function rememberStandIn(id, standIn, extra)
  call('SET', Key.standIn .. id, standIn, 'PX', integer(Shared.RECEIPT_LIFE + (extra.debounce and extra.delay or 0)))
  -- Its first send may still be on its way, and looks for earlier ones only while `sent` exists.
  rememberSent('stand-in')
end

-- Returns whether a task exists, whether it has started, and whether it has ended or is bound to end without running on.
local function readHolder(id)
  local exists, started, finishedOn, cancel =
    unpack(call('HMGET', base .. id, 'timestamp', 'ats', 'finishedOn', 'd.cancel'))
  local hasStarted = (tonumber(started) or 0) > 0
  local isOverdue = not hasStarted and (tonumber(call('ZSCORE', Key.expiring, id)) or math.huge) <= now
  return exists, hasStarted, finishedOn or cancel or isOverdue
end

local function timedHolder(key)
  local holder = call('GET', Key.timedUnique .. key)
  if not holder then return nil end
  local exists, hasStarted, isOver = readHolder(holder)
  local wasRemoved = not exists
    and call('HEXISTS', Key.unique, timedField(holder, key)) + call('EXISTS', Key.unstarted .. holder) > 0
  if not wasRemoved and (hasStarted or not isOver) then return holder end
  call('DEL', Key.timedUnique .. key)
end

local function untimedHolder(key)
  local holder = call('HGET', Key.unique, key)
  if not holder then return nil end
  local exists, _, isOver = readHolder(holder)
  return exists and not isOver and holder
end

-- Returns the task that holds the unique key, or takes the key.
local function claimUnique(id, name, extra)
  if extra.mayMove and call('HEXISTS', Key.settings, 'keyed:' .. name) == 1 then return Shared.NEEDS_KEY end
  local key = extra.links.unique
  local holder = timedHolder(key) or untimedHolder(key)
  if holder then return holder end
  if extra.uniqueFor then
    call('SET', Key.timedUnique .. key, id, 'PX', integer(extra.uniqueFor))
    extra.links.unique = timedField(id, key)
  end
  -- A task that moves to another shard would look as if it had been removed.
  if not (extra.uniqueFor and extra.mayMove) then call('HSET', Key.unique, extra.links.unique, id) end
end

-- Returns the id of the task that stands for it, a refusal, or nil if it was written.
local function addOnce(batch, mayBeLate, id, name, data, options, priority, extra)
  local isChosen = extra and extra.chosen
  local standIn = (isChosen or mayBeLate) and earlierSend(batch, id, extra)
  if standIn then return standIn end
  if extra and extra.unlessWorkflow and call('HEXISTS', Key.settings, 'workflow:' .. name) == 1 then
    return Shared.IS_WORKFLOW
  end
  standIn = extra and (extra.links and extra.links.unique and claimUnique(id, name, extra)
    or extra.debounce and joinBurst(id, data, options, priority, extra))
  if standIn then
    if isChosen and not isRefusal(standIn) then rememberStandIn(id, standIn, extra) end
    return standIn
  end
  storeTask(id, name, data, options, priority, extra)
  if isChosen then rememberSent(id) end
end
