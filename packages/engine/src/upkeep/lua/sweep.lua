#!lua flags=allow-oom
-- A shard's upkeep, in one bounded step: rescues orphans, expires tasks, applies retention, and mends the indexes.
-- One node does it in each args.period, unless args.offset continues a step that reported `unfinished`.
-- Returns { hasWork, dueIn, hasHandOffs, hasLines, onOrphan, rescued, droppedFailed, appliedRetention,
-- unfinished = the offset to go on from }.
--@use scripts/base feeds/tend limits/keys queues/queue queues/ready retention/finished retention/keep stock/tend-list
--@use prepared/absorbed tasks/withdraw upkeep/repair upkeep/rescue
local STEP = 1000
local INDEXES = { Key.retrying, Key.suspended, Key.unserved, Key.expiring, Key.busyKeys, Key.keying, Key.awaited,
  Key.unique, Key.noted, Key.cancelled, Key.expired, Key.feeds, Key.absorbed }
local report = { rescued = {}, droppedFailed = 0 }
local failedNames

local function keepOnlyFuture(index)
  local stale = math.min(call('ZCOUNT', index, '-inf', nowText), 5 * STEP)
  if stale > 0 then call('ZREMRANGEBYRANK', index, '0', integer(stale - 1)) end
  return stale == 5 * STEP
end

local function expireOverdue()
  local ids = call('ZRANGE', Key.expiring, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', integer(STEP / 4))
  for _, id in ipairs(ids) do expireTask(id) end
  callMany('ZREM', Key.expiring, ids)
  return #ids == STEP / 4
end

-- In an outage every lease lapses. So after a gap in the sweeps, workers get args.grace milliseconds to renew theirs.
local function isWatched()
  if call('EXISTS', Key.active) == 0 then return false end
  local since = call('GET', Key.watched) or nowText
  call('SET', Key.watched, since, 'PX', integer(math.max(3 * args.period, 1000)))
  return now - since >= args.grace
end

local function sweep()
  local nextOffset
  if isWatched() then report.rescued, nextOffset, failedNames = rescueOrphans(args.offset or 0, STEP) end
  local more = false
  if not args.skipsRetention then
    more = applyKeep('completed')
    more = applyKeep('failed') or more
    report.appliedRetention = true
  end

  -- One look spares an idle queue the rest.
  if call('EXISTS', unpack(INDEXES)) > 0 then
    more = expireOverdue() or more
    more = tendFeeds(args.shards or 1) or more
    more = tendAbsorbed(STEP / 4) or more
    for _, index in ipairs({ Key.retrying, Key.suspended, Key.unserved }) do more = keepOnlyFuture(index) or more end
    -- Repair compares our indexes with BullMQ's sets, so those must be written first.
    report.droppedFailed = flushEnded()
    repairAll()
    settleKeys()
  end
  report.droppedFailed = report.droppedFailed + flushEnded()
  report.unfinished = nextOffset or more and 0 or nil
end

local hasUpkeep =
  call('EXISTS', Key.active, Key.completed, Key.failed, Key.readyCounter, Key.delayed, Key.parked, unpack(INDEXES)) > 0
if hasUpkeep and (args.offset or call('SET', Key.swept, '1', 'NX', 'PX', integer(args.period))) then
  sweep()
  flushReady()
  -- With nothing in line the counter can start again, long before it would wrap. Running tasks that come back need
  -- their numbers, so it waits for those too while it can.
  if call('EXISTS', Key.prioritized, Key.busyKeys, Key.keying, Key.lines) == 0
    and (call('EXISTS', Key.active) == 0 or currentOrder() > Shared.PRIORITY_SPAN / 2) then
    call('DEL', Key.readyCounter)
  end
end

-- History must not stop the upkeep. It is included here since Lua allows a function only 200 locals.
pcall(function()
  --@use stats/backlog stats/log
  logFailures(failedNames or {})
  noteBacklog()
end)

if tendList() then report.unfinished = report.unfinished or 0 end

-- A wake-up is lost when the worker that took it dies. This is how the others find out.
report.hasWork = not queue.keep.completed
if not queue.paused and call('EXISTS', Key.prioritized, Key.wait, Key.delayed, Key.keyTimers) > 0 then
  local delayedDue = (lowestScore(Key.delayed) or math.huge) / Shared.DELAY_SPAN
  local dueIn = math.floor(math.min(delayedDue, lowestScore(Key.keyTimers) or math.huge)) - now
  if queue.heldUntil then
    report.dueIn = queue.heldUntil - now
  elseif dueIn <= 0 or call('EXISTS', Key.prioritized, Key.wait) > 0 then
    report.hasWork = true
  else
    report.dueIn = dueIn
  end
end
if call('EXISTS', Key.handOffs, Key.fanOuts, Key.lines, Key.lineKeepers) > 0 then
  report.hasHandOffs = call('EXISTS', Key.handOffs) == 1 or (lowestScore(Key.fanOuts) or math.huge) <= now
  report.hasLines = call('EXISTS', Key.lines, Key.lineKeepers) > 0
end
report.onOrphan = call('HGET', Key.meta, 'drover.onOrphan')
return reply(report)
