#!lua flags=allow-oom
-- Notes the backlog of a shard that the caller does not sweep.
--@use scripts/base stats/backlog
noteBacklog()
return reply(true)
