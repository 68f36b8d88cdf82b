#!lua flags=allow-oom
-- Removes schedule args.id, and cancels those of its tasks that have not started.
-- A repeat of args.request within args.remember gets the first answer.
-- Returns 'cancelled', 'finished' if it had ended and left nothing to cancel, or 'not-found'.
--@use ./schedule
--@use withdraw
local id = args.id
local receiptKey = own .. 'schedule-request:' .. args.request
local outcome = call('GET', receiptKey)
if outcome then return reply(outcome) end
if call('EXISTS', scheduleKey(id)) == 0 and not call('ZSCORE', dueKey, id) then return reply('not-found') end

local schedule = readSchedule(id, { 'label', 'endedAt', 'lastTaskId' })
local taskIds = redis.pcall('LRANGE', openTasksKey(id), '0', '-1')
taskIds[#taskIds + 1] = schedule.lastTaskId
outcome = schedule.endedAt and 'finished' or 'cancelled'
for _, taskId in ipairs(taskIds) do
  local task = isUnfinished(taskId) and readEnding(taskId)
  if task and task.started == 0 and cancelTask(taskId) == 'cancelled' then outcome = 'cancelled' end
end

call('DEL', scheduleKey(id), openTasksKey(id))
call('ZREM', dueKey, id)
call('HDEL', errorsKey, id)
if call('EXISTS', dueKey) == 0 then call('UNLINK', listKey) else call('ZREM', listKey, schedule.label or '') end
call('SET', receiptKey, outcome, 'PX', args.remember)
return reply(outcome)
