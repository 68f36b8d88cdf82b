#!lua flags=allow-oom
-- Sees to it that the record of the prepared task args.id is dropped when it comes. Returns 'cancelled', or 'forestalled'
-- if that was so already, 'arrived' if it is too late, or 'full'. A repeat of args.request gets the first answer.
--
-- In the fleet, with args.place, it returns 'has-queue' if the shard must do it. Once that has, args.isCopy keeps a copy
-- for a queue whose keys may yet move.
--@use scripts/base prepared/arrivals prepared/dequeued
local LIFE_WHEN_FULL = 86400000
local receiptKey = Key.cancelReceipt .. args.request .. ':early'
if call('EXISTS', receiptKey) == 1 then return reply('cancelled') end
if call('ZSCORE', Key.forestalled, args.id) then return reply('forestalled') end
local hasQueue, isSettled = isFleetWithQueue(args.place)
if isSettled or hasQueue and not args.isCopy then return reply('has-queue') end
local entry = readArrivals({ args.id })[1]
if hasArrived(args.id, args.digest, entry) then return reply('arrived') end

dropOldMarks(Key.forestalled, MARK_LIFE, 1000)
if call('ZCARD', Key.forestalled) >= args.limit then dropOldMarks(Key.forestalled, LIFE_WHEN_FULL, 1) end
if call('ZCARD', Key.forestalled) >= args.limit then return reply('full') end
call('ZADD', Key.forestalled, nowText, args.id)
call('PEXPIRE', Key.forestalled, integer(MARK_LIFE))
call('SET', receiptKey, '', 'PX', args.remember)
wakeWaiters(args.id, entry)
return reply('cancelled')
