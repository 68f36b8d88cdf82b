#!lua flags=allow-oom
-- Says what has become of the prepared task args.id: 'arrived', 'forestalled' or 'absent'. If it is absent, args.client,
-- if given, is told when that changes, and with args.bars its record will be dropped.
-- In the fleet, with args.place, the answer can also be 'has-queue'.
--@use scripts/base prepared/arrivals prepared/dequeued
local MAX_BARRED = 100000
if call('ZSCORE', Key.forestalled, args.id) then return reply('forestalled') end
if isFleetWithQueue(args.place) then return reply('has-queue') end
local entry = readArrivals({ args.id })[1]
if hasArrived(args.id, args.digest, entry) then return reply('arrived') end
if args.client then addWaiter(args.id, entry, args.client) end
if args.bars then
  dropOldMarks(Key.barred, MARK_LIFE, 1000)
  call('ZADD', Key.barred, nowText, args.id)
  call('ZREMRANGEBYRANK', Key.barred, '0', integer(-MAX_BARRED - 1))
  call('PEXPIRE', Key.barred, integer(MARK_LIFE))
end
return reply('absent')
