-- The next ready tasks in the order of service. Jobs in `wait` take turns with tasks of normal priority.
--@use ready

local function mergeCandidates(scored, listed)
  local urgent = call('ZCOUNT', prioritizedKey, '-inf', '(' .. integer(NORMAL_PRIORITY * PRIORITY_SPAN))
  local normal = call('ZCOUNT', prioritizedKey, '-inf', '(' .. integer((NORMAL_PRIORITY + 1) * PRIORITY_SPAN))
  local ids, inList = {}, {}
  local nextScored, nextListed = 1, #listed
  -- The turn carries over between calls, or a worker that claims one at a time would starve a side.
  local listsTurn = normal > urgent and call('HINCRBY', own .. 'totals', 'turn', '1') % 2 == 0
  while scored[nextScored] or nextListed > 0 do
    if nextListed > 0 and (not scored[nextScored] or nextScored > normal or (nextScored > urgent and listsTurn)) then
      ids[#ids + 1], inList[listed[nextListed]] = listed[nextListed], true
      nextListed, listsTurn = nextListed - 1, false
    else
      ids[#ids + 1] = scored[nextScored]
      listsTurn = listsTurn or nextScored > urgent
      nextScored = nextScored + 1
    end
  end
  return ids, inList
end

-- Returns at least the first `count`, without removing them, and the set of those that are in `wait`, if any.
local function peekReady(count)
  flushReady()
  local scored = call('ZRANGE', prioritizedKey, '0', integer(count - 1))
  local listed = call('LRANGE', waitKey, integer(-count), '-1')
  if not listed[1] then return scored end
  return mergeCandidates(scored, listed)
end

-- `contiguous` says that no candidate was passed over, so that `ids` are the very first.
local function removeReady(ids, inList, contiguous)
  local scored = ids
  if inList then
    scored = {}
    for _, id in ipairs(ids) do
      if not inList[id] then scored[#scored + 1] = id elseif not contiguous then call('LREM', waitKey, '-1', id) end
    end
    if contiguous and #ids > #scored then call('LTRIM', waitKey, '0', integer(#scored - #ids - 1)) end
  end
  if not contiguous then
    callMany('ZREM', prioritizedKey, scored)
  elseif scored[1] then
    call('ZREMRANGEBYRANK', prioritizedKey, '0', integer(#scored - 1))
  end
end
