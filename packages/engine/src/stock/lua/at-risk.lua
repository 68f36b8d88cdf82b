--@provides watchPause findDropped
-- Finds the jobs that BullMQ 5 drops when it pauses or resumes a queue to which a later client has written meanwhile.
--
-- `at-risk` lists the jobs that waited during a pause, and `heard` is the last event that has been looked at for more.
--@use scripts/base queues/queue tasks/unfinished
local MAX_CHECKED, EVENTS_PER_READ, MAX_EVENT_BYTES = 5000, 50, 256 * 1024

-- The narrowest ACL rules in the docs, which are not for adopted queues, allow none of this.
local function mayWatch()
  return redis.acl_check_cmd('XRANGE', Key.events, '-', '+') and redis.acl_check_cmd('XREVRANGE', Key.events, '+', '-')
    and redis.acl_check_cmd('COPY', Key.wait, Key.atRisk)
end

-- `list` holds the paused queue's jobs.
local function watchPause(list)
  if call('EXISTS', Key.heard) == 1 or not mayWatch() then return end
  local length = call('LLEN', list)
  -- Nothing says that a BullMQ client uses this queue.
  if length == 0 and call('HEXISTS', Key.meta, 'version') == 0 then return end
  local last = call('XREVRANGE', Key.events, '+', '-', 'COUNT', '1')[1]
  call('SET', Key.heard, last and last[1] or '0-0')
  if length > 0 and call('COPY', list, Key.atRisk) == 0 then
    local newest, oldestFirst = call('LRANGE', list, '0', integer(MAX_CHECKED - 1)), {}
    for index = #newest, 1, -1 do oldestFirst[#oldestFirst + 1] = newest[index] end
    callMany('LPUSH', Key.atRisk, oldestFirst)
  end
end

-- Adds the jobs that have become ready since the last look. Returns whether it has caught up.
local function noteArrivals()
  local heard, bytes, events = call('GET', Key.heard), 0, nil
  if not heard or not mayWatch() then return true end
  repeat
    events = call('XRANGE', Key.events, '(' .. heard, '+', 'COUNT', EVENTS_PER_READ)
    for _, event in ipairs(events) do
      local fields = event[2]
      heard = event[1]
      for _, text in ipairs(fields) do bytes = bytes + #text end
      if fields[2] == 'waiting' and fields[3] == 'jobId' and not call('ZSCORE', Key.prioritized, fields[4]) then
        call('LPUSH', Key.atRisk, fields[4])
      end
    end
  until #events < EVENTS_PER_READ or bytes > MAX_EVENT_BYTES
  local isCaughtUp = #events < EVENTS_PER_READ
  if isCaughtUp and not queue.paused then call('DEL', Key.heard) else call('SET', Key.heard, heard) end
  return isCaughtUp
end

local function needsList(id)
  if not isUnfinished(id) then return false end
  for _, set in ipairs({ Key.prioritized, Key.delayed, Key.parked, Key.completed, Key.failed }) do
    if call('ZSCORE', set, id) then return false end
  end
  return not call('LPOS', Key.active, id)
end

-- One step, for a queue with one list. Returns the jobs that are in no state, and whether another step is due.
local function findDropped()
  local isCaughtUp, dropped = noteArrivals(), {}
  if queue.paused then return dropped, not isCaughtUp end
  local ids, isPlaced = call('LRANGE', Key.atRisk, integer(-MAX_CHECKED), '-1'), {}
  for _, id in ipairs(call('LRANGE', Key.wait, integer(-MAX_CHECKED), '-1')) do isPlaced[id] = true end
  local seesAll, checked = call('LLEN', Key.wait) <= MAX_CHECKED, 0
  for index = #ids, 1, -1 do
    local id = ids[index]
    if not isPlaced[id] and needsList(id) then
      -- It may be further back in a long list. A later step will tell.
      if not seesAll then break end
      dropped[#dropped + 1], isPlaced[id] = id, true
    end
    checked = checked + 1
  end
  call('LTRIM', Key.atRisk, '0', integer(-checked - 1))
  return dropped, not isCaughtUp or checked == MAX_CHECKED
end
