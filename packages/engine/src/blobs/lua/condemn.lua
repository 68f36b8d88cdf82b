#!lua flags=allow-oom
-- Removes the records of the blobs args.ids, and leaves them due, so that their content goes even if the caller dies.
--@use blobs/catalog
for _, id in ipairs(args.ids) do
  local record = decodeJson(call('HGET', recordsKey, id))
  if record then callMany('ZREM', indexKey, indexEntries(id, record)) end
  call('HDEL', recordsKey, id)
  call('ZADD', dueKey, 'XX', nowText, id)
end
return reply(true)
