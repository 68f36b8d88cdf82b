#!lua flags=allow-oom
-- Has a worker look at the shard, though it may have been told that nothing can start for a long time.
--@use scripts/base queues/queue
wakeWorker()
return reply(true)
