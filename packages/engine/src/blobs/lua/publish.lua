#!lua flags=allow-oom
-- Makes blob args.id visible, with args.info (JSON) and the index terms args.terms. The sweep first looks at args.due.
-- Returns false if its reservation has run out. A repeat is harmless.
--@use scripts/base blobs/catalog blobs/due
if call('HEXISTS', Key.blobRecords, args.id) == 1 then return reply(true) end
if (tonumber(call('ZSCORE', dueKey, args.id)) or 0) <= now then return reply(false) end

-- The serial follows the clock, so that it needs no key of its own, and is past that of the newest blob.
local all = args.terms[1]
local newest = call('ZRANGE', Key.blobIndex, '(' .. all .. ':', '[' .. all, 'BYLEX', 'REV', 'LIMIT', 0, 1)[1]
local serial = math.max(now * 1000, newest and tonumber(string.sub(newest, #all + 1, #all + 16)) + 1 or 0)
local record = { info = args.info, terms = args.terms, serial = string.format('%016d', serial) }

call('HSET', Key.blobRecords, args.id, cjson.encode(record))
for _, entry in ipairs(indexEntries(args.id, record)) do call('ZADD', Key.blobIndex, 0, entry) end
call('ZADD', dueKey, integer(args.due), args.id)
return reply(true)
