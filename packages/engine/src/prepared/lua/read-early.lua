#!lua flags=no-writes
-- In the fleet: what was asked of the prepared tasks args.ids before their queue existed.
-- Returns { the ids that were dequeued; id, the clients that wait for it, … }.
--@use scripts/base prepared/arrivals prepared/dequeued
local dequeued, awaited = {}, {}
local isDequeued, entries = dequeuedTest(), readArrivals(args.ids)
for position, id in ipairs(args.ids) do
  if isDequeued and isDequeued(id) then
    dequeued[#dequeued + 1] = id
  elseif entries[position] then
    awaited[#awaited + 1] = id
    awaited[#awaited + 1] = entries[position]
  end
end
return reply({ dequeued, awaited })
