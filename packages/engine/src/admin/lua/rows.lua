#!lua flags=no-writes
-- Reads args.fields of the tasks args.ids, and each one's input if it is at most args.maxInput bytes.
-- Returns, for as many of the first as fit in one step, false or { state, due or false, input or its size, values }.
-- With args.judgesRuns, a failed workflow run's row ends with whether it can go on at its step.
-- With args.pastErrors, the values are followed by those entries of a run's trace that have an error.
--@use scripts/base runs/retry-step runs/trace tasks/state
local rows, bytes = {}, 0

local function addSetbacks(values, job)
  for _, entry in ipairs(readTrace(job)) do
    if entry and string.find(entry, '"error":', 1, true) then values[#values + 1] = entry end
  end
end

for index, id in ipairs(args.ids) do
  if bytes > Shared.MAX_CALL_BYTES then break end
  local values = redis.pcall('HMGET', base .. id, unpack(args.fields))
  rows[index] = false
  if values[1] then
    local state, due = stateOf(id)
    local input = call('HSTRLEN', base .. id, 'data')
    if input <= args.maxInput then bytes, input = bytes + input, call('HGET', base .. id, 'data') or '' end
    if args.pastErrors then addSetbacks(values, base .. id) end
    for _, value in ipairs(values) do bytes = bytes + (value and #value or 0) end
    rows[index] = { state, due or false, input, values }
    if args.judgesRuns and state == 'failed' and isWorkflowRun(base .. id) then
      rows[index][5] = not retryStepRefusal(base .. id)
    end
  end
end
return reply(rows)
