#!lua flags=no-writes
-- Returns the id of the schedule whose `twinDigest` is args.digest, or false.
--@use scripts/base schedules/schedule
return reply(findTwin(args.digest) or false)
