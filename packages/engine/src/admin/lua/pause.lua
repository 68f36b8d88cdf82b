#!lua flags=allow-oom
-- Pauses a shard if args.paused, and resumes it otherwise, as BullMQ does.
--@use ready
if args.paused then
  if call('HSET', base .. 'meta', 'paused', '1') == 1 then emit('paused') end
  call('DEL', markerKey)
elseif call('HDEL', base .. 'meta', 'paused') == 1 then
  emit('resumed')
  wakeWorker()
end
return reply(true)
