--@provides MARK_LIFE dropOldMarks dequeuedTest
-- The ids whose records are dropped when they come, in two sorted sets by when they were dequeued:
--   forestalled   they were expected and had not arrived, so they count as cancelled
--   barred        they were overdue and unknown. Most have run and been removed, but a relay may be far behind
--@use scripts/base
local MARK_LIFE = 30 * 86400000

local function dropOldMarks(key, age, most)
  local count = math.min(call('ZCOUNT', key, '-inf', integer(now - age)), most)
  if count > 0 then call('ZREMRANGEBYRANK', key, '0', integer(count - 1)) end
end

-- Returns a function that says whether an id is in either, or false if both are empty.
local function dequeuedTest()
  local forestalled = call('EXISTS', Key.forestalled) == 1 and Key.forestalled
  local barred = call('EXISTS', Key.barred) == 1 and Key.barred
  return (forestalled or barred) and function(id)
    return forestalled and call('ZSCORE', forestalled, id) or barred and call('ZSCORE', barred, id)
  end
end
