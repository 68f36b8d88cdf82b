#!lua flags=allow-oom
-- Forgets the ids args.deleted, sets when to look again at those in args.later ({ time, id, … }), and lends out up to
-- args.count that are due. Returns { now, due = { { id, info or false }, … } }.
--@use scripts/base blobs/due
local LOAN = 30000
callMany('ZREM', dueKey, args.deleted)
for at = 1, #args.later, 2 do
  local id = args.later[at + 1]
  if call('HEXISTS', Key.blobRecords, id) == 1 then call('ZADD', dueKey, integer(args.later[at]), id) end
end

local due = {}
for at, id in ipairs(call('ZRANGE', dueKey, '-inf', nowText, 'BYSCORE', 'LIMIT', 0, args.count)) do
  local record = decodeJson(call('HGET', Key.blobRecords, id))
  -- Without a record it stays due, which is what keeps a late upload from being published.
  if record then call('ZADD', dueKey, integer(now + LOAN), id) end
  due[at] = { id, record and record.info or false }
end
return reply({ now = now, due = due })
