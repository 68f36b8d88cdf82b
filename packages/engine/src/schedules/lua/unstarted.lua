--@provides cancelUnstarted
-- Cancels a series' tasks that have not started.
--@use scripts/base tasks/conclude tasks/unfinished tasks/withdraw

-- Returns how many. A worker that holds one only to work out its key has not started it.
local function cancelUnstarted(taskIds)
  local cancelled = 0
  for _, taskId in ipairs(taskIds) do
    local task = isUnfinished(taskId) and readEnding(taskId)
    if task and not task.cancel and (task.started == 0 or call('ZSCORE', Key.keying, taskId)) then
      cancelTask(taskId)
      cancelled = cancelled + 1
    end
  end
  return cancelled
end
