#!lua flags=no-writes
-- Counts the tasks that have not started among args.ids or, without them, among args.count of the open tasks of schedule
-- args.id from args.first on. Returns { waiting, hasMore } and, with the last of those, moved = { id, shard, … }.
--@use scripts/base schedules/schedule tasks/unfinished
local ids, hasMore, moved = args.ids, false, nil
if not ids then
  ids = redis.pcall('LRANGE', Key.scheduleTasks .. args.id, integer(args.first), integer(args.first + args.count - 1))
  hasMore = #ids == args.count
  if not hasMore then
    ids[#ids + 1] = readSchedule(args.id, { 'lastTaskId' }).lastTaskId
    moved = call('ZRANGE', Key.scheduleMoved .. args.id, '0', '-1', 'WITHSCORES')
  end
end

local waiting = 0
for _, id in ipairs(ids) do
  if isUnfinished(id) and (tonumber(call('HGET', base .. id, 'ats')) or 0) == 0 then waiting = waiting + 1 end
end
return reply({ waiting = waiting, hasMore = hasMore, moved = moved })
