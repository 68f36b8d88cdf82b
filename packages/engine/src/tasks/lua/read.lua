#!lua flags=no-writes
-- Reads task args.id. Returns false, or { state, due, overdue, values of args.fields, logs, trace, waits, now,
-- fanOut = whose child it is }.
-- A task that retention has removed is read from its kept outcome, if it has one.
--@use scripts/base fan-out/book results/outcomes runs/trace runs/waits tasks/state

local function readOutcome(id)
  local state = call('HGET', Key.keptOutcome .. id, 'state')
  if state then return { state = state, values = call('HMGET', Key.keptOutcome .. id, unpack(args.fields)) } end
  local outcome, values = findOutcome(id), {}
  if not outcome then return false end
  for position, field in ipairs(args.fields) do values[position] = outcome[field] or false end
  return { state = 'completed', values = values }
end

local job = base .. args.id
if not redis.pcall('HMGET', job, 'timestamp')[1] then return reply(readOutcome(args.id)) end
local state, due = stateOf(args.id)
local book = findChild(args.id)
local expires = tonumber(call('ZSCORE', Key.expiring, args.id))
return reply({ state = state, due = due, overdue = expires and expires <= now,
  values = call('HMGET', job, unpack(args.fields)),
  logs = call('LRANGE', job .. Name.logs, -Shared.MAX_LOG_LINES, '-1'), trace = readTrace(job),
  waits = readWaits(job), now = now, fanOut = book and book.record.id })
