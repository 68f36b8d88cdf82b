#!lua flags=no-writes
-- Returns the `holders` of a ShardRoom, going by args.depth of the running tasks.
--@use scripts/base admin/obstacles
return reply(readShardRoom(args.depth).holders)
