#!lua flags=no-writes
-- Returns those of the tasks args.ids, of a series in another shard, that have ended or are gone.
--@use scripts/base tasks/unfinished
local ended = {}
for _, taskId in ipairs(args.ids) do
  if not isUnfinished(taskId) then ended[#ended + 1] = taskId end
end
return reply(ended)
