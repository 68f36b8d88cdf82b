--@provides joinLine isInLine takeFromLine leaveLine returnFromLine returnToReady
-- The tasks of a shard that wait for a permit of a shared limit, in one line for each limit.
--
-- Such a task is also in BullMQ's `waiting-children`, which is the truth: other clients take tasks out of that, and know
-- nothing of lines. The task's `d.line` has its score there and the limit's name, which tells this stay from a later one.
--@use scripts/base queues/queue

local function joinLine(id, limit, place)
  call('ZADD', Key.line .. limit, integer(place), id)
  call('ZADD', Key.parked, nowText, id)
  call('HSET', base .. id, 'd.line', nowText .. ' ' .. limit)
end

local function isInLine(id, limit)
  local since = call('ZSCORE', Key.parked, id)
  return since and redis.pcall('HGET', base .. id, 'd.line') == integer(since) .. ' ' .. limit
end

-- Returns whether it was waiting there. If so, it is now in none of BullMQ's states.
local function takeFromLine(id, limit)
  local wasWaiting = isInLine(id, limit)
  call('ZREM', Key.line .. limit, id)
  if not wasWaiting then return false end
  call('ZREM', Key.parked, id)
  call('HDEL', base .. id, 'd.line')
  return true
end

-- The same for whichever line it is in.
local function leaveLine(id)
  local stay = call('HGET', base .. id, 'd.line')
  return stay and takeFromLine(id, string.match(stay, ' (.*)'))
end

-- Puts a task back where it stood among the ready. Returns whether it was waiting.
local function returnFromLine(id, limit, place)
  if not takeFromLine(id, limit) then return false end
  local priority = tonumber(call('HGET', base .. id, 'priority')) or 0
  if priority == 0 then
    call('RPUSH', Key.wait, id)
  else
    call('ZADD', Key.prioritized, integer(readyScore(priority, place)), id)
  end
  return true
end

-- The same for up to `count` of a line's first tasks. Returns them as { id, place }.
local function returnToReady(limit, count)
  local first, returned = call('ZRANGE', Key.line .. limit, '0', integer(count - 1), 'WITHSCORES'), {}
  -- Last first, since each that goes to the list goes to its front.
  for at = #first - 1, 1, -2 do
    local id, place = first[at], tonumber(first[at + 1])
    if returnFromLine(id, limit, place) then returned[#returned + 1] = { id, place } end
  end
  return returned
end
