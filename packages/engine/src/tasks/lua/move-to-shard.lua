#!lua flags=allow-oom
-- Takes in task args.id from another shard of its queue, because its key belongs here. A repeat of args.move is harmless.
-- The other arguments are those of storeTask(), and what to keep from the original: args.logs, and args.copied, { field, value, … }.
--@use scripts/base enqueue/sent enqueue/store
if wasSent(args.move) or call('EXISTS', base .. args.id) == 1 then return reply(true) end
rememberSent(args.move)
storeTask(args.id, args.name, args.data, args.options, args.priority, args.extra)
callMany('HSET', base .. args.id, args.copied)
if args.logs[1] then callMany('RPUSH', base .. args.id .. Name.logs, args.logs) end
return reply(true)
