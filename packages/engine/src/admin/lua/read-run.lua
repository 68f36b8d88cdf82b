#!lua flags=no-writes
-- Reads what a timeline of workflow run args.id is made of. Returns false unless it is a run that has begun, or
-- { state, trace, traced, header, failure, marks, refusal = why a failed one cannot go on at its step, unrecorded = the places in
-- args.names, from 0, of the steps that have no record, dataSize = the bytes of its data's snapshot }.
--@use scripts/base runs/retry-step runs/trace tasks/state
local job = base .. args.id
local version, header, failure, marks = unpack(redis.pcall('HMGET', job, 'd.version', 'j:run', 'j:failure', 'd.retries'))
if not version then return reply(false) end
local state = stateOf(args.id)
local trace, traced = readTrace(job)
local unrecorded = {}
for index, name in ipairs(args.names or {}) do
  if call('HEXISTS', job, 'j:' .. Shared.RECORD_PREFIX .. name) == 0 then unrecorded[#unrecorded + 1] = index - 1 end
end
return reply({ state = state, trace = trace, traced = traced, header = header or nil, failure = failure or nil,
  marks = marks or nil, refusal = state == 'failed' and retryStepRefusal(job) or nil, unrecorded = unrecorded,
  dataSize = call('HSTRLEN', job, 'j:' .. Shared.SNAPSHOT) })
