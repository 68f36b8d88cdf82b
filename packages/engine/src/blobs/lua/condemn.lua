#!lua flags=allow-oom
-- Removes the records of the blobs args.ids, and leaves them due, so that their content goes even if the caller dies.
--@use scripts/base blobs/catalog blobs/due
for _, id in ipairs(args.ids) do
  local record = decodeJson(call('HGET', Key.blobRecords, id))
  if record then callMany('ZREM', Key.blobIndex, indexEntries(id, record)) end
  call('HDEL', Key.blobRecords, id)
  call('ZADD', dueKey, 'XX', nowText, id)
end
return reply(true)
