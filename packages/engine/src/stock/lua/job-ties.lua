-- What ties another client's job to others: its parent, its children and its deduplication id.
--@use queues/queue
--@use stock/lists

-- Returns the parent's key, the prefix of its queue and its id; nothing if the job has no parent.
local function parentOf(id)
  local fields = redis.pcall('HMGET', base .. id, 'parentKey', 'parent')
  if not fields[1] then return end
  local parentId = (decodeJson(fields[2]) or {}).id or string.match(fields[1], '[^:]*$')
  return fields[1], string.sub(fields[1], 1, -#parentId - 1), parentId
end

-- The parent stops waiting for this job and, if it was the last, goes to the front of its queue, as after job.remove().
local function leaveParent(id)
  local key, prefix, parentId = parentOf(id)
  -- An ACL may keep us from the parent's queue, which must not stop the script halfway.
  if not key or redis.pcall('SREM', key .. ':dependencies', base .. id) ~= 1 then return end
  if call('EXISTS', key .. ':dependencies') == 1 or call('ZREM', prefix .. 'waiting-children', parentId) == 0 then return end
  call('RPUSH', gatherList(prefix), parentId)
  call('XADD', prefix .. 'events', '*', 'event', 'waiting', 'jobId', parentId, 'prev', 'waiting-children')
  if call('HEXISTS', prefix .. 'meta', 'paused') == 0 then call('ZADD', prefix .. 'marker', '0', '0') end
end

-- For a job that is retried: its parent forgets that it failed, and waits for it again.
local function rejoinParent(id, wasCancelled)
  local key, prefix, parentId = parentOf(id)
  if not key or redis.pcall('EXISTS', key) ~= 1 then return end
  local job = base .. id
  local wasCounted = call('ZREM', key .. ':unsuccessful', job) + call('HDEL', key .. ':failed', job) > 0
  if wasCounted or wasCancelled and call('ZSCORE', prefix .. 'waiting-children', parentId) then
    call('SADD', key .. ':dependencies', job)
  end
end

-- For a job that is retried: it waits again for the children that failed it. Returns whether it has any to wait for.
local function awaitChildren(id)
  local job = base .. id
  local failed = call('ZPOPMIN', job .. ':unsuccessful', '4000')
  for at = 1, #failed, 2 do
    if redis.pcall('EXISTS', failed[at]) == 1 then call('SADD', job .. ':dependencies', failed[at]) end
  end
  if call('EXISTS', job .. ':dependencies') == 0 then return false end
  call('ZADD', base .. 'waiting-children', nowText, id)
  emit('waiting-children', 'jobId', id, 'prev', 'failed')
  return true
end

-- Also one that has a time to live, and the duplicate that waits behind it.
local function freeDeduplicationId(id)
  local name = redis.pcall('HMGET', base .. id, 'deid')[1]
  if name and call('GET', base .. 'de:' .. name) == id then call('DEL', base .. 'de:' .. name, base .. 'dn:' .. name) end
end
