#!lua flags=no-writes
-- What a running task reads of its own: args.part of task args.id. A page ends soon after a megabyte.
--   'checkpoint'  its text, or false
--   'input'       the same
--   'entries'     the values of the first of the fields args.fields, false where there is none; or false without the
--                 lease that args.token and args.started name, since another worker may then have changed them
--   'journal'     { next cursor, { key, value, … } }, from args.cursor
--   'inbox'       { next cursor, { sequence, message, … } }, oldest first, from args.cursor
-- The cursor is '0' at the start and at the end.
--@use scripts/base leases/lease
local MAX_SCANS = 100
local job, cursor, page, bytes = base .. args.id, args.cursor, {}, 0

local function add(name, value)
  page[#page + 1] = name
  page[#page + 1] = value
  bytes = bytes + #value
end

if args.part == 'checkpoint' then return reply(call('HGET', job, 'd.checkpoint')) end
if args.part == 'input' then return reply(call('HGET', job, 'data')) end

if args.part == 'entries' then
  if not holdsLease(args.id, args.token, args.started, call('GET', job .. Name.lock)) then return reply(false) end
  for index, field in ipairs(args.fields) do
    page[index] = call('HGET', job, field)
    bytes = bytes + #(page[index] or '')
    if bytes >= Shared.MAX_CALL_BYTES then break end
  end
  return reply(page)
end

if args.part == 'journal' then
  for _ = 1, MAX_SCANS do
    local scanned = call('HSCAN', job, cursor, 'MATCH', 'j:*', 'COUNT', '10')
    for at = 1, #scanned[2], 2 do add(scanned[2][at], scanned[2][at + 1]) end
    cursor = scanned[1]
    if cursor == '0' or bytes >= Shared.MAX_CALL_BYTES then break end
  end
  return reply({ cursor, page })
end

local counts = call('HMGET', job, 'd.consumed', 'd.received')
for sequence = math.max(tonumber(counts[1]) or 0, tonumber(cursor)) + 1, tonumber(counts[2]) or 0 do
  if bytes >= Shared.MAX_CALL_BYTES then return reply({ integer(sequence - 1), page }) end
  local message = call('HGET', job, 'm:' .. integer(sequence))
  if message then add(sequence, message) end
end
return reply({ '0', page })
