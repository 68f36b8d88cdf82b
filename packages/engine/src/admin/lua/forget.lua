#!lua flags=allow-oom
-- Deletes args.keys, the keys of a shard that holds no task, schedule, hand-off or fan-out's book, and returns
-- whether it was such a shard.
-- It returns 'more' while it has feeds to delete first.
--@use scripts/base feeds/feed stats/forget
local MAX_GHOSTS = 1000

-- An id whose job is gone cannot be deleted as a task, and must not keep the queue alive.
local function holdsTask(command, key)
  local ids = call(command, key, 0, MAX_GHOSTS)
  for _, id in ipairs(ids) do
    if call('EXISTS', base .. id) == 1 then return true end
  end
  return #ids > MAX_GHOSTS
end

for _, list in ipairs({ Key.wait, Key.paused, Key.active }) do
  if holdsTask('LRANGE', list) then return reply(false) end
end
for _, set in ipairs({ Key.prioritized, Key.delayed, Key.parked, Key.completed, Key.failed }) do
  if holdsTask('ZRANGE', set) then return reply(false) end
end
if call('EXISTS', Key.schedulesDue, Key.handOffs, Key.fanOuts) > 0 then return reply(false) end
for _, id in ipairs(call('ZRANGE', Key.feeds, '0', '999')) do dropFeed(id) end
if call('EXISTS', Key.feeds) == 1 then return reply('more') end
forgetStats()
callMany('UNLINK', nil, args.keys)
return reply(true)
