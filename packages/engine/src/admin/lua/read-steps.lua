#!lua flags=no-writes
-- Reads the records of the steps args.names of run args.id, a function. Returns for each false, the record, or its size
-- if it has more than args.maxEach bytes or those before it have used up args.maxTotal.
--@use scripts/base runs/retry-step
local job, records, room = base .. args.id, {}, args.maxTotal
if willStartOver(job) then return reply(records) end

for index, name in ipairs(args.names) do
  local field = 'j:' .. Shared.RECORD_PREFIX .. name
  local size = call('HSTRLEN', job, field)
  if size > math.min(args.maxEach, room) then
    records[index] = size
  else
    records[index], room = call('HGET', job, field), room - size
  end
end
return reply(records)
