#!lua flags=allow-oom
-- Cancels the tasks of schedule args.id that have not started, up to args.count of them, and removes it with the last.
-- Until then it stands as it was, so a caller that dies halfway leaves nothing that another call cannot find.
-- A repeat of args.request within args.remember gets the first answer.
-- Returns { outcome = 'cancelled', 'finished' if it had ended and nothing was cancelled, or 'not-found', hasMore }.
--@use ./schedule
--@use withdraw
local id = args.id
local receiptKey = own .. 'schedule-request:' .. args.request
local outcome = call('GET', receiptKey)
if outcome then return reply({ outcome = outcome }) end
if call('EXISTS', scheduleKey(id)) == 0 and not call('ZSCORE', dueKey, id) then
  return reply({ outcome = 'not-found' })
end

local schedule = readSchedule(id, { 'label', 'endedAt', 'lastTaskId' })
local taskIds = redis.pcall('LPOP', openTasksKey(id), args.count) or {}
local hasMore = #taskIds == tonumber(args.count)
if not hasMore then taskIds[#taskIds + 1] = schedule.lastTaskId end
outcome = schedule.endedAt and 'finished' or 'cancelled'
for _, taskId in ipairs(taskIds) do
  local task = isUnfinished(taskId) and readEnding(taskId)
  if task and task.started == 0 and cancelTask(taskId) == 'cancelled' then outcome = 'cancelled' end
end
if hasMore then return reply({ outcome = outcome, hasMore = true }) end

call('DEL', scheduleKey(id), openTasksKey(id))
call('ZREM', dueKey, id)
call('HDEL', errorsKey, id)
if call('EXISTS', dueKey) == 0 then call('UNLINK', listKey) else call('ZREM', listKey, schedule.label or '') end
call('SET', receiptKey, outcome, 'PX', args.remember)
return reply({ outcome = outcome })
