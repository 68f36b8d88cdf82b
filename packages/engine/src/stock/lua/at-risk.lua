-- Finds the jobs that BullMQ 5 drops when it pauses or resumes a queue to which a later client has written meanwhile.
--
-- `at-risk` lists the jobs that waited during a pause, and `heard` is the last event that has been looked at for more.
--@use queues/queue
local atRiskKey, heardKey = own .. 'at-risk', own .. 'heard'
local MAX_CHECKED, EVENTS_PER_READ, MAX_EVENT_BYTES = 5000, 50, 256 * 1024

-- The narrowest ACL rules in the docs, which are not for adopted queues, allow none of this.
local function mayWatch()
  return redis.acl_check_cmd('XRANGE', eventsKey, '-', '+') and redis.acl_check_cmd('XREVRANGE', eventsKey, '+', '-')
    and redis.acl_check_cmd('COPY', waitKey, atRiskKey)
end

-- `list` holds the paused queue's jobs.
local function watchPause(list)
  if call('EXISTS', heardKey) == 1 or not mayWatch() then return end
  local length = call('LLEN', list)
  -- Nothing says that a BullMQ client uses this queue.
  if length == 0 and call('HEXISTS', base .. 'meta', 'version') == 0 then return end
  local last = call('XREVRANGE', eventsKey, '+', '-', 'COUNT', '1')[1]
  call('SET', heardKey, last and last[1] or '0-0')
  if length > 0 and call('COPY', list, atRiskKey) == 0 then
    local newest, oldestFirst = call('LRANGE', list, '0', integer(MAX_CHECKED - 1)), {}
    for index = #newest, 1, -1 do oldestFirst[#oldestFirst + 1] = newest[index] end
    callMany('LPUSH', atRiskKey, oldestFirst)
  end
end

-- Adds the jobs that have become ready since the last look. Returns whether it has caught up.
local function noteArrivals()
  local heard, bytes, events = call('GET', heardKey), 0, nil
  if not heard or not mayWatch() then return true end
  repeat
    events = call('XRANGE', eventsKey, '(' .. heard, '+', 'COUNT', EVENTS_PER_READ)
    for _, event in ipairs(events) do
      local fields = event[2]
      heard = event[1]
      for _, text in ipairs(fields) do bytes = bytes + #text end
      if fields[2] == 'waiting' and fields[3] == 'jobId' and not call('ZSCORE', prioritizedKey, fields[4]) then
        call('LPUSH', atRiskKey, fields[4])
      end
    end
  until #events < EVENTS_PER_READ or bytes > MAX_EVENT_BYTES
  local isCaughtUp = #events < EVENTS_PER_READ
  if isCaughtUp and not queue.paused then call('DEL', heardKey) else call('SET', heardKey, heard) end
  return isCaughtUp
end

local function needsList(id)
  local fields = redis.pcall('HMGET', base .. id, 'timestamp', 'finishedOn')
  if not fields[1] or fields[2] then return false end
  for _, set in ipairs({ 'prioritized', 'delayed', 'waiting-children', 'completed', 'failed' }) do
    if call('ZSCORE', base .. set, id) then return false end
  end
  return not call('LPOS', activeKey, id)
end

-- One step, for a queue with one list. Returns the jobs that are in no state, and whether another step is due.
local function findDropped()
  local isCaughtUp, dropped = noteArrivals(), {}
  if queue.paused then return dropped, not isCaughtUp end
  local ids, isPlaced = call('LRANGE', atRiskKey, integer(-MAX_CHECKED), '-1'), {}
  for _, id in ipairs(call('LRANGE', waitKey, integer(-MAX_CHECKED), '-1')) do isPlaced[id] = true end
  local seesAll, checked = call('LLEN', waitKey) <= MAX_CHECKED, 0
  for index = #ids, 1, -1 do
    local id = ids[index]
    if not isPlaced[id] and needsList(id) then
      -- It may be further back in a long list. A later step will tell.
      if not seesAll then break end
      dropped[#dropped + 1], isPlaced[id] = id, true
    end
    checked = checked + 1
  end
  call('LTRIM', atRiskKey, '0', integer(-checked - 1))
  return dropped, not isCaughtUp or checked == MAX_CHECKED
end
