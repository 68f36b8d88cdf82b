#!lua flags=allow-oom
-- Deletes the keys of a shard that holds no task, schedule or outbox entry, and returns whether it was such a shard.
-- Keys that expire by themselves are left to do so.
--@use scripts/base
local MAX_GHOSTS = 1000

-- An id whose job is gone cannot be deleted as a task, and must not keep the queue alive.
local function holdsTask(command, name)
  local ids = call(command, base .. name, 0, MAX_GHOSTS)
  for _, id in ipairs(ids) do
    if call('EXISTS', base .. id) == 1 then return true end
  end
  return #ids > MAX_GHOSTS
end

local doomed = {}
for command, names in pairs({ LRANGE = 'wait paused active', ZRANGE = 'prioritized delayed waiting-children completed failed' }) do
  for name in string.gmatch(names, '%S+') do
    if holdsTask(command, name) then return reply(false) end
    doomed[#doomed + 1] = base .. name
  end
end
if call('EXISTS', own .. 'schedules', own .. 'outbox') > 0 then return reply(false) end

for prefix, names in pairs({
  [base] = 'meta events marker pc id limiter stalled stalled-check repeat',
  [own] = 'settings totals cursors swept expiring unique awaited retrying suspended unserved cancelled expired ' ..
    'noted watched keys keying key-groups key-overrides key-timers starts at-risk heard ' ..
    'kept sizes:completed sizes:failed ours:completed ours:failed',
}) do
  for name in string.gmatch(names, '%S+') do doomed[#doomed + 1] = prefix .. name end
end
callMany('UNLINK', nil, doomed)
return reply(true)
