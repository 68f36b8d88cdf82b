--@provides leaveActiveTogether
-- Takes many tasks out of the list `active`, from which Redis can remove one only by scanning for it.
--@use scripts/base

-- Reading the list into Lua costs about as much as this many LREMs, each of which scans half of it.
local WORTH_A_READ = 40
-- An LREM over a shorter list costs little more than the call.
local SHORT_LIST = 600
local READ_STEP = 1000

-- Overwrites each where it stands, so that one scan removes them all. It reads from the tail until it has found all
-- `count` of the set `wanted`, and leaves in that set those that it has not.
local function strikeOut(wanted, count)
  local struck, passed = 0, 0
  repeat
    local ids = call('LRANGE', Key.active, integer(-passed - READ_STEP), integer(-passed - 1))
    passed = passed + #ids
    for index = 1, #ids do
      local id = ids[index]
      if wanted[id] then
        call('LSET', Key.active, integer(index - passed - 1), '')
        wanted[id], struck = nil, struck + 1
      end
    end
  until struck == count or #ids < READ_STEP
  if struck > 0 then call('LREM', Key.active, integer(-struck), '') end
end

-- Quick tasks end in the order of their claims, and so leave the tail together. Returns how many of the first `ids` did.
local function trimTail(ids)
  local tail = call('LRANGE', Key.active, integer(-#ids), '-1')
  local size, trimmed = #tail, 0
  while trimmed < size and tail[size - trimmed] == ids[trimmed + 1] do trimmed = trimmed + 1 end
  if trimmed > 0 then call('LTRIM', Key.active, '0', integer(-trimmed - 1)) end
  return trimmed
end

-- Returns the set of those that were not in the list.
local function leaveActiveTogether(ids)
  local count, absent = #ids, {}
  local first = count > 3 and trimTail(ids) + 1 or 1
  -- Without the right to LSET, it is only slower.
  if count - first >= WORTH_A_READ and call('LLEN', Key.active) > SHORT_LIST
    and redis.acl_check_cmd('LSET', Key.active, '0', '') then
    for index = first, count do absent[ids[index]] = true end
    strikeOut(absent, count - first + 1)
  else
    for index = first, count do
      if call('LREM', Key.active, '-1', ids[index]) == 0 then absent[ids[index]] = true end
    end
  end
  return absent
end
