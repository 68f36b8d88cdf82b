--@provides deleteJobs dropOldestCompleted surplusByCount
-- Removes finished tasks, in bounded steps.
--@use scripts/base fan-out/on-demand queues/queue
local FLOW_SUFFIXES = { Name.dependencies, Name.processedChildren, Name.failedChildren, Name.unsuccessful }

local function deleteJobs(ids)
  if queue.hasFanOuts and own then noteChildrenAmong(ids) end
  local doomed, count = {}, 0
  for _, id in ipairs(ids) do
    local key = base .. id
    doomed[count + 1], doomed[count + 2], count = key, key .. Name.logs, count + 2
    if not isOurs(id) then
      for index, suffix in ipairs(FLOW_SUFFIXES) do doomed[count + index] = key .. suffix end
      count = count + #FLOW_SUFFIXES
    end
  end
  callMany('UNLINK', nil, doomed)
end

local function dropOldestCompleted(count)
  if count <= 0 then return end
  local ids = call('ZRANGE', Key.completed, '0', integer(count - 1))
  call('ZREMRANGEBYRANK', Key.completed, '0', integer(count - 1))
  deleteJobs(ids)
end

-- How many are beyond the newest `keep`.
local function surplusByCount(set, keep)
  return call('ZCOUNT', base .. set, '-inf', '(' .. Text.PINNED) - keep
end
