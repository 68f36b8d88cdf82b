#!lua flags=allow-oom
-- Extends leases by args.lease milliseconds. args.leases is a list of { id, token, started }.
-- Returns for each 'lost', 'cancel' (a cancellation is pending), 'message' (its inbox is not empty) or 'held'.
--@use lease
local statuses = {}
for index, lease in ipairs(args.leases) do
  local job = base .. lease[1]
  if holdsLease(lease[1], lease[2], lease[3], call('GET', job .. ':lock')) then
    call('SET', job .. ':lock', lease[2], 'PX', args.lease)
    local fields = call('HMGET', job, 'd.cancel', 'd.unread')
    statuses[index] = fields[1] and 'cancel' or (tonumber(fields[2]) or 0) > 0 and 'message' or 'held'
  else
    statuses[index] = 'lost'
  end
end
return reply(statuses)
