#!lua flags=allow-oom
-- Cancels those of the tasks args.ids, of a series in another shard, that have not started. Returns how many.
--@use scripts/base schedules/unstarted
return reply(cancelUnstarted(args.ids))
