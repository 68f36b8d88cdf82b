#!lua flags=allow-oom
-- Wakes a worker that is blocked on this shard: the node args.node if given, or else any, if there is work for it.
--@use queues/ready
--@use queues/delayed
if args.node then
  call('ZADD', own .. 'wake:' .. args.node, '0', '0')
  call('PEXPIRE', own .. 'wake:' .. args.node, '30000')
elseif not queue.paused and call('EXISTS', prioritizedKey, waitKey, delayedKey, own .. 'key-timers') > 0 then
  wakeWorker()
end
return reply(true)
