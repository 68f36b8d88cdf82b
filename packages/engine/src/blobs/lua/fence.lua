#!lua flags=allow-oom
-- Stops version 0.1 from putting blobs, which it does without a look at the format. Its first step is to add to `due`, so that
-- set moves, and a string takes its place. A repeat is harmless.
--@use scripts/base blobs/due
if dueKey == Key.movedBlobsDue then return reply(true) end
if call('EXISTS', Key.blobsDue) == 1 then call('RENAME', Key.blobsDue, Key.movedBlobsDue) end
call('SET', Key.blobsDue, 'moved')
return reply(true)
