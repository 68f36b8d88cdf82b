--@provides leaveActiveTogether
-- Takes many tasks out of the list `active`, from which Redis can remove one only by scanning for it.
--@use scripts/base

-- Reading an entry into Lua costs about as much as an LREM takes to pass this many.
local READ_COST = 20
-- An LREM over a shorter list costs little more than the call.
local SHORT_LIST = 200

-- Overwrites each where it stands, so that one scan removes them all.
local function strikeOut(wanted, hasLeft)
  local struck = 0
  for index, id in ipairs(call('LRANGE', Key.active, '0', '-1')) do
    if wanted[id] and not hasLeft[id] then
      call('LSET', Key.active, integer(index - 1), '')
      hasLeft[id], struck = true, struck + 1
    end
  end
  if struck > 0 then call('LREM', Key.active, integer(struck), '') end
end

-- Returns the set of those that were in the list.
local function leaveActiveTogether(ids)
  local hasLeft, count, wanted = {}, #ids, nil
  if count > 3 then
    wanted = {}
    for index = 1, count do wanted[ids[index]] = true end
    -- Quick tasks end in about the order of their claims, and so leave the tail together.
    local tail, trimmed = call('LRANGE', Key.active, integer(-count), '-1'), 0
    for index = #tail, 1, -1 do
      if not wanted[tail[index]] then break end
      hasLeft[tail[index]], trimmed = true, trimmed + 1
    end
    if trimmed > 0 then call('LTRIM', Key.active, '0', integer(-trimmed - 1)) end
    if trimmed == count then return hasLeft end
    -- An LREM passes half of the list on average.
    if count - trimmed > 2 * READ_COST and call('LLEN', Key.active) > SHORT_LIST then
      strikeOut(wanted, hasLeft)
      return hasLeft
    end
  end
  for index = 1, count do
    local id = ids[index]
    if not hasLeft[id] then hasLeft[id] = call('LREM', Key.active, '-1', id) == 1 end
  end
  return hasLeft
end
