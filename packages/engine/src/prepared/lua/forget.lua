#!lua flags=allow-oom
-- Forgets that args.outbox has relayed args.ids. Returns the mark of the fence.
--@use scripts/base prepared/fence
if call('HDEL', Key.relayed .. args.outbox, unpack(args.ids)) > 0 then raiseFence() end
return reply((readFence()))
