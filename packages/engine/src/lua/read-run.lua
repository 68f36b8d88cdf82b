#!lua flags=no-writes
-- What a running task reads of its own: args.part of task args.id.
--   'checkpoint'  its text, or false
--   'journal'     { next cursor, { key, value, … } }, from args.cursor
--   'inbox'       { sequence, message, … }, oldest first
--@use base
local job = base .. args.id

if args.part == 'checkpoint' then return reply(call('HGET', job, 'd.checkpoint')) end
if args.part == 'journal' then return reply(call('HSCAN', job, args.cursor, 'MATCH', 'j:*', 'COUNT', '1000')) end

local counts, messages = call('HMGET', job, 'd.consumed', 'd.received'), {}
for sequence = (tonumber(counts[1]) or 0) + 1, tonumber(counts[2]) or 0 do
  local message = call('HGET', job, 'm:' .. integer(sequence))
  if message then
    messages[#messages + 1] = sequence
    messages[#messages + 1] = message
  end
end
return reply(messages)
