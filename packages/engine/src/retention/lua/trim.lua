#!lua flags=allow-oom
-- Applies retention after a worker has ended some tasks, in one bounded step. Sending the same call again is harmless.
--
-- args.report   what it knows of its completed tasks: see EndedTally in trim.ts
-- args.rules    by set, { count, age }: the `removeOnComplete` or `removeOnFail` of another client's job that it ended
-- Returns { hasMore, reportAbove, droppedFailed }.
--@use scripts/base retention/finished retention/keep stock/removal-rule

local hasMore, reportAbove = false, nil
for _, set in ipairs({ 'completed', 'failed' }) do
  local isBehind, small = false, nil
  -- Without a policy, ending the tasks has trimmed their set.
  if hasPolicy(set) then isBehind, small = applyKeep(set, set == 'completed' and args.report or nil) end
  hasMore = isBehind or args.rules[set] and applyRemovalRule(set, args.rules[set]) or hasMore
  reportAbove = reportAbove or small or nil
end
return reply({ hasMore = hasMore, reportAbove = reportAbove, droppedFailed = flushEnded() })
