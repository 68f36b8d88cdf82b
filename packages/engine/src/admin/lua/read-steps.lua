#!lua flags=no-writes
-- Reads the records of the steps args.names of run args.id, a function. Returns for each false, the record, or its size
-- if it has more than args.maxEach bytes or those before it have used up args.maxTotal.
-- With args.maySeal, a sealed record counts as the text that it holds.
--@use scripts/base encryption/sealed runs/retry-step
local job, records, room = base .. args.id, {}, args.maxTotal
if willStartOver(job) then return reply(records) end

-- One that cannot fit even if it is sealed is not read, so its size is an estimate.
local function measureIfSealed(field, size, limit)
  local ifSealed = math.floor((size - Shared.SEALED_FRAME) / 4 * 3) - Shared.ENCRYPTION_OVERHEAD
  if ifSealed - 2 > limit then return ifSealed end
  local text = call('HGET', job, field) or ''
  local first, last = findSealed(text)
  return first == 1 and plainSize(text, first, last) or size
end

for index, name in ipairs(args.names) do
  local field = 'j:' .. Shared.RECORD_PREFIX .. name
  local size, limit = call('HSTRLEN', job, field), math.min(args.maxEach, room)
  if args.maySeal then size = measureIfSealed(field, size, limit) end
  if size > limit then
    records[index] = size
  else
    records[index], room = call('HGET', job, field), room - size
  end
end
return reply(records)
