#!lua flags=allow-oom
-- Pauses a shard if args.paused is true and resumes it if false, so that any BullMQ client can undo it.
-- Returns whether it must be called again, without args.paused, to finish with a long list.
--@use scripts/base fleet/notify queues/queue stock/tend-list
if args.paused then
  if call('HSET', Key.meta, 'paused', '1') == 1 then emit('paused') end
  call('DEL', Key.marker)
  recallPrefetched()
elseif args.paused == false and call('HDEL', Key.meta, 'paused') == 1 then
  emit('resumed')
end
if args.paused ~= nil then queue.paused = args.paused end

local more = tendList()
if not queue.paused then wakeWorker() end
return reply(more)
