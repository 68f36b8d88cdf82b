#!lua flags=allow-oom
-- Wakes a worker that is blocked on this shard: the node args.node if given, or else any, if there is work for it.
--@use scripts/base queues/queue
if args.node then
  call('ZADD', Key.wake .. args.node, '0', '0')
  call('PEXPIRE', Key.wake .. args.node, '30000')
elseif not queue.paused and call('EXISTS', Key.prioritized, Key.wait, Key.delayed, Key.keyTimers, Key.lines) > 0 then
  wakeWorker()
end
return reply(true)
