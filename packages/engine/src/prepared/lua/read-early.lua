#!lua flags=no-writes
-- In the fleet: what was asked of prepared tasks before their queues existed. args.ids are joined, and args.minutes are
-- the names of their `arrivals`. Returns { ids that were dequeued; id, the clients that wait for it, … }.
--@use scripts/base prepared/arrivals
local forestalled, awaited = {}, {}
local hasForestalled, hasWaiters = call('EXISTS', Key.forestalled) == 1, false
for _, minute in ipairs(args.minutes) do hasWaiters = hasWaiters or call('EXISTS', Key.arrivals .. minute) == 1 end
if not (hasForestalled or hasWaiters) then return reply({ forestalled, awaited }) end

local ids = {}
for at = 1, #args.ids, Shared.ID_LENGTH do ids[#ids + 1] = string.sub(args.ids, at, at + Shared.ID_LENGTH - 1) end
local entries = hasWaiters and readArrivals(ids) or {}
for position, id in ipairs(ids) do
  if hasForestalled and call('ZSCORE', Key.forestalled, id) then
    forestalled[#forestalled + 1] = id
  elseif entries[position] then
    awaited[#awaited + 1] = id
    awaited[#awaited + 1] = entries[position]
  end
end
return reply({ forestalled, awaited })
