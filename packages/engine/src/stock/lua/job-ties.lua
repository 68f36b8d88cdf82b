--@provides leaveParent rejoinParent awaitChildren freeDeduplicationId
-- What ties another client's job to others: its parent, its children and its deduplication id.
--@use scripts/base queues/queue stock/lists

-- Returns the parent's key, the prefix of its queue and its id; nothing if the job has no parent.
local function parentOf(id)
  local parentKey, parent = unpack(redis.pcall('HMGET', base .. id, 'parentKey', 'parent'))
  if not parentKey then return end
  local parentId = (decodeJson(parent) or {}).id or string.match(parentKey, '[^:]*$')
  return parentKey, string.sub(parentKey, 1, -#parentId - 1), parentId
end

-- The parent stops waiting for this job and, if it was the last, goes to the front of its queue, as after job.remove().
local function leaveParent(id)
  local key, prefix, parentId = parentOf(id)
  -- An ACL may keep us from the parent's queue, which must not stop the script halfway.
  if not key or redis.pcall('SREM', key .. Name.dependencies, base .. id) ~= 1 then return end
  if call('EXISTS', key .. Name.dependencies) == 1 or call('ZREM', prefix .. Name.parked, parentId) == 0 then return end
  call('RPUSH', gatherList(prefix), parentId)
  call('XADD', prefix .. Name.events, '*', 'event', 'waiting', 'jobId', parentId, 'prev', 'waiting-children')
  if call('HEXISTS', prefix .. Name.meta, 'paused') == 0 then call('ZADD', prefix .. Name.marker, '0', '0') end
end

-- For a job that is retried: its parent forgets that it failed, and waits for it again.
local function rejoinParent(id, wasCancelled)
  local key, prefix, parentId = parentOf(id)
  if not key or redis.pcall('EXISTS', key) ~= 1 then return end
  local job = base .. id
  local wasCounted = call('ZREM', key .. Name.unsuccessful, job) + call('HDEL', key .. Name.failedChildren, job) > 0
  if wasCounted or wasCancelled and call('ZSCORE', prefix .. Name.parked, parentId) then
    call('SADD', key .. Name.dependencies, job)
  end
end

-- For a job that is retried: it waits again for the children that failed it. Returns whether it has any to wait for.
local function awaitChildren(id)
  local job = base .. id
  local failed = call('ZPOPMIN', job .. Name.unsuccessful, '4000')
  for at = 1, #failed, 2 do
    if redis.pcall('EXISTS', failed[at]) == 1 then call('SADD', job .. Name.dependencies, failed[at]) end
  end
  if call('EXISTS', job .. Name.dependencies) == 0 then return false end
  call('ZADD', Key.parked, nowText, id)
  emit('waiting-children', 'jobId', id, 'prev', 'failed')
  return true
end

-- Also one that has a time to live, and the duplicate that waits behind it.
local function freeDeduplicationId(id)
  local name = redis.pcall('HMGET', base .. id, 'deid')[1]
  if name and call('GET', Key.deduplication .. name) == id then
    call('DEL', Key.deduplication .. name, Key.nextDuplicate .. name)
  end
end
