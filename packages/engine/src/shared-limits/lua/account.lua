#!lua flags=allow-oom
-- What the node args.node has done with its permits. Sending the same again is harmless.
--
-- args.settled  a list of { grant, count, used }: the first `used` of its permits have started tasks, and the rest return
-- args.renewed  the permits that are to last args.lease milliseconds from now, even if they have lapsed
-- args.ended    the permits whose runs have ended
-- Returns whether this node should ask again now.
--@use scripts/base shared-limits/budget shared-limits/turns
local budget = readBudget()
local hasFreed = args.ended[1] and budget.concurrency

for _, settled in ipairs(args.settled) do
  local id, count, used = unpack(settled)
  local grant = openGrants()[id]
  if grant then
    closeGrant(budget, id, used)
    if used < grant.count then countUnused(budget, grant, used) end
  end
  for index = used + 1, count do dropPermit(id .. ':' .. index) end
  hasFreed = hasFreed or used < count
end
for _, id in ipairs(args.renewed) do leasePermit(id, args.lease) end
callMany('ZREM', Key.lapsedPermits, args.renewed)
for _, id in ipairs(args.ended) do dropPermit(id) end

local room = hasFreed and budgetRoom(budget) or 0
return reply(room > 0 and wakeAskers(budget, room, args.node))
