-- Jobs that other clients put in `wait` take turns with tasks of normal priority.
--@use ready

-- Returns the ids of both in the order of service, and the set of those that are in `wait`.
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
