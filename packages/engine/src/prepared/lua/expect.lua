#!lua flags=allow-oom
-- Says what has become of the prepared task args.id: 'arrived', 'forestalled' or 'absent'. If it is absent, args.client,
-- if given, is told when that changes. In the fleet, with args.place, the answer can also be 'has-queue'.
--@use scripts/base prepared/arrivals
if call('ZSCORE', Key.forestalled, args.id) then return reply('forestalled') end
if isFleetWithQueue(args.place) then return reply('has-queue') end
local entry = readArrivals({ args.id })[1]
if hasArrived(args.id, entry) then return reply('arrived') end
if args.client then addWaiter(args.id, entry, args.client) end
return reply('absent')
