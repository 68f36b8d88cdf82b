#!lua flags=allow-oom
-- Cancels the tasks of schedule args.id that have not started, up to args.count of them, and removes it with the last.
-- Until then it stands as it was, so a caller that dies halfway leaves nothing that another call cannot find.
-- A repeat of args.request within args.remember gets the first answer.
-- Returns { outcome, cancelled = how many, hasMore, moved }. The outcome is 'cancelled', 'finished' if it had ended and
-- nothing was cancelled, or 'not-found'. The caller cancels the `moved` tasks, and passes their ids as args.followed.
--@use scripts/base schedules/schedule schedules/unstarted
local id = args.id
local receiptKey = Key.scheduleReceipt .. args.request
local receipt = call('GET', receiptKey)
if receipt then return reply(decodeJson(receipt)) end
if call('EXISTS', Key.schedule .. id) == 0 and not call('ZSCORE', Key.schedulesDue, id) then
  return reply({ outcome = 'not-found', cancelled = 0 })
end

local schedule = readSchedule(id, { 'label', 'endedAt', 'lastTaskId' })
local taskIds = redis.pcall('LPOP', Key.scheduleTasks .. id, args.count) or {}
local hasMore = #taskIds == tonumber(args.count)
if not hasMore then taskIds[#taskIds + 1] = schedule.lastTaskId end
local cancelled = cancelUnstarted(taskIds)
local outcome = schedule.endedAt and cancelled == 0 and 'finished' or 'cancelled'
callMany('ZREM', Key.scheduleMoved .. id, args.followed)
local moved = call('ZRANGE', Key.scheduleMoved .. id, '0', integer(args.count - 1), 'WITHSCORES')
if hasMore or moved[1] then return reply({ outcome = outcome, cancelled = cancelled, hasMore = true, moved = moved }) end

call('DEL', unpack(companionsOf(id)))
call('DEL', Key.schedule .. id)
call('ZREM', Key.schedulesDue, id)
call('HDEL', Key.scheduleErrors, id)
if call('EXISTS', Key.schedulesDue) == 0 then call('UNLINK', Key.scheduleList) end
removeFromList(schedule.label)
local answer = { outcome = outcome, cancelled = cancelled }
call('SET', receiptKey, cjson.encode(answer), 'PX', args.remember)
return reply(answer)
