--@provides readHead writeHead showCounts barFromRunning
-- A fan-out's head: what its home shard knows of the whole. It outlives the task until the books have been removed.
--@use scripts/base queues/queue

local function readHead(id)
  local packed = call('HGET', Key.fanOutHead .. id, 'status')
  return packed and cmsgpack.unpack(packed)
end

local function writeHead(id, head)
  call('HSET', Key.fanOutHead .. id, 'status', cmsgpack.pack(head))
end

-- Makes the counts the task's progress, and returns them as JSON.
local function showCounts(id, counts)
  local json = string.format('{"total":%d,"completed":%d,"failed":%d,"cancelled":%d,"expired":%d}',
    counts.total, counts.completed, counts.failed, counts.cancelled, counts.expired)
  if call('HGET', base .. id, 'd.fanOut') ~= json then
    call('HSET', base .. id, 'd.fanOut', json, 'progress', json)
    emit('progress', 'jobId', id, 'data', json)
  end
  return json
end

-- If another client makes it ready, any worker of any kind fails it instead of running it.
local function barFromRunning(id)
  call('HSET', base .. id, 'defa', 'This task is a fan-out, which no worker runs. Retry its children instead.')
end
