#!lua flags=no-writes
-- Reads up to args.count schedules that are due, the most overdue first, with what is needed to plan their runs.
-- Returns { now, due, nextDueAt, overdue = how many were due more than args.overdueAfter ago }.
--@use scripts/base schedules/schedule tasks/unfinished
local FIELDS = { 'revision', 'rules', 'slot', 'owedUntil', 'runs', 'lastRunAt', 'lastTaskId' }

local function isBusy(id, lastTaskId)
  if lastTaskId and isUnfinished(lastTaskId) then return true end
  for _, taskId in ipairs(redis.pcall('LRANGE', Key.scheduleTasks .. id, '0', '9')) do
    if isUnfinished(taskId) then return true end
  end
  return false
end

-- Ten of its tasks that have left for another shard, each followed by that shard's number. Each look takes others.
local function sampleMoved(id)
  local size = call('ZCARD', Key.scheduleMoved .. id)
  if size == 0 then return {} end
  local from = now % math.max(1, size - 9)
  local sample, moved = call('ZRANGE', Key.scheduleMoved .. id, integer(from), integer(from + 9), 'WITHSCORES'), {}
  for at = 1, #sample, 2 do
    if not isUnfinished(sample[at]) then
      moved[#moved + 1] = sample[at]
      moved[#moved + 1] = sample[at + 1]
    end
  end
  return moved
end

local first = nextDueAt()
if not first or first > now then return reply({ now = now, due = {}, nextDueAt = first, overdue = 0 }) end

local scored, due = call('ZRANGE', Key.schedulesDue, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', args.count, 'WITHSCORES'), {}
local anyDamaged = call('EXISTS', Key.scheduleErrors) == 1
for at = 1, #scored, 2 do
  local id = scored[at]
  local schedule = readSchedule(id, FIELDS)
  schedule.id, schedule.dueAt, schedule.busy = id, scored[at + 1], isBusy(id, schedule.lastTaskId)
  schedule.moved = args.isSharded and sampleMoved(id) or {}
  schedule.size = schedule.rules and call('HSTRLEN', Key.schedule .. id, 'data') or 0
  -- Its score is only when to try it again. The time that it was out counts as downtime.
  if anyDamaged and call('HEXISTS', Key.scheduleErrors, id) == 1 then schedule.dueAt = schedule.slot end
  due[#due + 1] = schedule
end
local overdueBy = now - args.overdueAfter
local overdue = first < overdueBy and call('ZCOUNT', Key.schedulesDue, '-inf', '(' .. integer(overdueBy)) or 0
return reply({ now = now, due = due, nextDueAt = first, overdue = overdue })
