--@provides dueKey
-- Where the blobs' due times are: see fence.lua. Unlike GET, MGET is no error on a sorted set.
--@use scripts/base
local dueKey = call('MGET', Key.blobsDue)[1] and Key.movedBlobsDue or Key.blobsDue
