#!lua
-- Begins the upload of blob args.id, whose content the sweep deletes unless it is published within args.within.
-- Returns { now, sweep = whether anything is long overdue, as it is when no worker runs }.
--@use scripts/base blobs/due
call('ZADD', dueKey, integer(now + args.within), args.id)
return reply({ now = now, sweep = lowestScore(dueKey) < now - 60000 })
