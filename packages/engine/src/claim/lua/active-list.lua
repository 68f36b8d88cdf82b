--@provides leaveActiveTogether
-- Takes many tasks out of the list `active`, from which Redis can remove one only by scanning for it.
--@use scripts/base

-- Reading the list into Lua costs about as much as this many LREMs, each of which scans half of it.
local WORTH_A_READ = 40
-- An LREM over a shorter list costs little more than the call.
local SHORT_LIST = 600
local READ_STEP = 1000

-- Overwrites each where it stands, so that one scan removes them all. It reads from the tail until it has found `count`.
local function strikeOut(wanted, count, hasLeft)
  local struck, passed = 0, 0
  repeat
    local ids = call('LRANGE', Key.active, integer(-passed - READ_STEP), integer(-passed - 1))
    passed = passed + #ids
    for index = 1, #ids do
      local id = ids[index]
      if wanted[id] and not hasLeft[id] then
        call('LSET', Key.active, integer(index - passed - 1), '')
        hasLeft[id], struck = true, struck + 1
      end
    end
  until struck == count or #ids < READ_STEP
  if struck > 0 then call('LREM', Key.active, integer(-struck), '') end
end

-- Returns the set of those that were in the list.
local function leaveActiveTogether(ids)
  local hasLeft, left = {}, #ids
  if left > 3 then
    local wanted = {}
    for index = 1, left do wanted[ids[index]] = true end
    -- Quick tasks end in about the order of their claims, and so leave the tail together.
    local tail = call('LRANGE', Key.active, integer(-left), '-1')
    for index = #tail, 1, -1 do
      if not wanted[tail[index]] then break end
      hasLeft[tail[index]], left = true, left - 1
    end
    if left < #ids then call('LTRIM', Key.active, '0', integer(left - #ids - 1)) end
    if left == 0 then return hasLeft end
    -- Without the right to LSET, it is only slower.
    if left > WORTH_A_READ and call('LLEN', Key.active) > SHORT_LIST and redis.acl_check_cmd('LSET', Key.active, '0', '') then
      strikeOut(wanted, left, hasLeft)
      return hasLeft
    end
  end
  for index = 1, #ids do
    local id = ids[index]
    if not hasLeft[id] then hasLeft[id] = call('LREM', Key.active, '-1', id) == 1 end
  end
  return hasLeft
end
