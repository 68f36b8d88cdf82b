#!lua flags=allow-oom
-- Takes in task args.id from another shard of its queue, because its key belongs here. A repeat is harmless.
-- The other arguments are those of storeTask(), and args.copied: { field, value, … } to keep from the original.
--@use scripts/base enqueue/sent enqueue/store
if wasSent(args.id) or call('EXISTS', base .. args.id) == 1 then return reply(true) end
rememberSent(args.id)
storeTask(args.id, args.name, args.data, args.options, args.priority, args.extra)
callMany('HSET', base .. args.id, args.copied)
return reply(true)
