--@provides RUN_FIELDS canMakeTasks makeTask
-- Makes a schedule's tasks.
--@use scripts/base enqueue/store tasks/unfinished

local RUN_FIELDS = { 'revision', 'label', 'declared', 'paused', 'task', 'data', 'options', 'priority', 'extra',
  'lastTaskId', 'runs', 'skipped', 'recent' }
local CHECKED_PER_TASK = 3
local RECENT_RUNS = 10

local function canMakeTasks(schedule)
  local extra = decodeJson(schedule.extra)
  return schedule.task and schedule.data and schedule.options and tonumber(schedule.priority)
    and extra and type(extra.links) == 'table' and type(extra.expiresIn or 0) == 'number'
    and (not extra.keyLimits or type(extra.links.key) == 'string')
end

-- Keeps the tasks that `overlap` and `dequeue` still have to know of. The list turns like a wheel, faster than it
-- grows, so those that have ended drop out even from behind one that is stuck.
local function rememberIfOpen(id, taskId)
  local key = Key.scheduleTasks .. id
  for _ = 1, math.min(CHECKED_PER_TASK, call('LLEN', key)) do
    if not isUnfinished(call('LMOVE', key, key, 'LEFT', 'RIGHT')) then call('RPOP', key) end
  end
  if taskId and isUnfinished(taskId) then call('RPUSH', key, taskId) end
end

-- In the schedule's own hash, so that whoever removes the schedule removes these too.
local function withRun(recent, taskId, slot)
  local runs = { taskId .. '@' .. integer(slot) }
  for run in string.gmatch(recent or '', '%S+') do runs[#runs + 1] = run end
  return table.concat(runs, ' ', 1, math.min(#runs, RECENT_RUNS))
end

-- `schedule` has RUN_FIELDS and passes canMakeTasks().
local function makeTask(id, schedule, taskId, slot)
  -- Only a series that was removed and made again can meet the same slot twice.
  if call('EXISTS', base .. taskId) == 1 then return end
  local extra = decodeJson(schedule.extra)
  extra.at = slot
  rememberIfOpen(id, schedule.lastTaskId)
  storeTask(taskId, schedule.task, schedule.data, schedule.options, schedule.priority, extra)
  schedule.lastTaskId, schedule.recent = taskId, withRun(schedule.recent, taskId, slot)
  call('HSET', Key.schedule .. id, 'lastTaskId', taskId, 'lastRunAt', nowText, 'recent', schedule.recent)
end
