#!lua
-- Carries out the plans for schedules that due.lua gave. A plan counts only if nothing has touched its schedule since,
-- and its tasks and its advance are one write: that is why a slot makes one task, whoever else is doing the same.
--
-- args.plans   each { id, revision, slots, taskIds, skipped, next, ended = moved tasks to forget }, or
--              { id, revision, error } for an unreadable one
-- Returns { now, nextDueAt, applied = the positions of the plans carried out, damaged = { id, why, … } of new damage }.
--@use scripts/base schedules/position schedules/run schedules/schedule
local RETRY_DAMAGED_AFTER = 60000

local applied, damaged = {}, {}
local anyDamaged = call('EXISTS', Key.scheduleErrors) == 1

local function setAside(id, why)
  if not call('ZSCORE', Key.schedulesDue, id) then return end
  call('ZADD', Key.schedulesDue, integer(now + RETRY_DAMAGED_AFTER), id)
  if call('HSET', Key.scheduleErrors, id, why) == 0 then return end
  damaged[#damaged + 1] = id
  damaged[#damaged + 1] = why
end

local function hasForeignList(id)
  return type(redis.pcall('LLEN', Key.scheduleTasks .. id)) ~= 'number'
end

local function carryOut(plan, schedule)
  for index, slot in ipairs(plan.slots) do makeTask(plan.id, schedule, plan.taskIds[index], slot) end
  call('HSET', Key.schedule .. plan.id, 'revision', nextRevision(schedule),
    'runs', integer((tonumber(schedule.runs) or 0) + #plan.slots),
    'skipped', integer((tonumber(schedule.skipped) or 0) + plan.skipped))
  callMany('ZREM', Key.scheduleMoved .. plan.id, plan.ended)
  moveTo(plan.id, schedule, plan.next)
  if anyDamaged then call('HDEL', Key.scheduleErrors, plan.id) end
end

for position, plan in ipairs(args.plans) do
  local schedule = readSchedule(plan.id, RUN_FIELDS)
  if schedule.revision == plan.revision then
    if plan.error or not canMakeTasks(schedule) or hasForeignList(plan.id) then
      setAside(plan.id, plan.error or 'Its task cannot be read.')
    else
      carryOut(plan, schedule)
      applied[#applied + 1] = position - 1
    end
  end
end
return reply({ now = now, nextDueAt = nextDueAt(), applied = applied, damaged = damaged })
