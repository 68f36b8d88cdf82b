#!lua flags=no-writes
-- Reads the tasks args.ids. Each is false, or { state, due, overdue, values of args.fields } and, with args.details,
-- logs and trace. A task that retention has removed is read from its kept outcome, if it has one.
--@use scripts/base results/outcomes tasks/state

local function readTrace(job)
  local count, trace = tonumber(call('HGET', job, 'd.traced')) or 0, {}
  for number = math.max(0, count - Shared.MAX_TRACE_ENTRIES), count - 1 do
    trace[#trace + 1] = call('HGET', job, 't:' .. integer(number % Shared.MAX_TRACE_ENTRIES)) or nil
  end
  return trace
end

local function readOutcome(id)
  local state = call('HGET', Key.keptOutcome .. id, 'state')
  if state then return { state = state, values = call('HMGET', Key.keptOutcome .. id, unpack(args.fields)) } end
  local outcome, values = findOutcome(id), {}
  if not outcome then return false end
  for position, field in ipairs(args.fields) do values[position] = outcome[field] or false end
  return { state = 'completed', values = values }
end

local function readTask(id)
  local job = base .. id
  if not redis.pcall('HMGET', job, 'timestamp')[1] then return readOutcome(id) end
  local state, due = stateOf(id)
  local expires = tonumber(call('ZSCORE', Key.expiring, id))
  local task = { state = state, due = due, overdue = expires and expires <= now,
    values = call('HMGET', job, unpack(args.fields)) }
  if args.details then
    task.logs, task.trace = call('LRANGE', job .. Name.logs, -Shared.MAX_LOG_LINES, '-1'), readTrace(job)
  end
  return task
end

local tasks = {}
for index, id in ipairs(args.ids) do tasks[index] = readTask(id) end
return reply(tasks)
