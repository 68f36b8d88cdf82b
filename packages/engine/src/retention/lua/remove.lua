-- Removes finished tasks, in bounded steps.
--@use queues/queue

-- Added to the score of a finished run that needs attention. Retention never reaches that far.
local PINNED = 1e15
local FLOW_SUFFIXES = { ':dependencies', ':processed', ':failed', ':unsuccessful' }

local function deleteJobs(ids)
  local doomed, count = {}, 0
  for _, id in ipairs(ids) do
    local key = base .. id
    doomed[count + 1], doomed[count + 2], count = key, key .. ':logs', count + 2
    if not isOurs(id) then
      for index, suffix in ipairs(FLOW_SUFFIXES) do doomed[count + index] = key .. suffix end
      count = count + #FLOW_SUFFIXES
    end
  end
  callMany('UNLINK', nil, doomed)
end

local function dropOldestCompleted(count)
  if count <= 0 then return end
  local ids = call('ZRANGE', base .. 'completed', '0', integer(count - 1))
  call('ZREMRANGEBYRANK', base .. 'completed', '0', integer(count - 1))
  deleteJobs(ids)
end

-- How many are beyond the newest `keep`.
local function surplusByCount(set, keep)
  return call('ZCOUNT', base .. set, '-inf', '(1e15') - keep
end
