#!lua flags=allow-oom
-- Expires task args.id if its time has passed, for a reader that got there before any worker.
--@use scripts/base hand-offs/post tasks/withdraw
expireTask(args.id)
return reply(handOffs.posted)
