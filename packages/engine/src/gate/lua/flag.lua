#!lua flags=allow-oom
-- Sets or clears, by args.isEncrypted, the flag by which a shard's scripts refuse a client that has no secret.
--@use scripts/base
if args.isEncrypted then call('HSET', Key.meta, 'drover.encrypted', '1') else call('HDEL', Key.meta, 'drover.encrypted') end
return reply(true)
