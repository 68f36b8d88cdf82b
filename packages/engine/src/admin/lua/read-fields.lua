#!lua flags=no-writes
-- The values of args.fields of task args.id. There are none if that id names a key that is no task.
--@use scripts/base
local values = redis.pcall('HMGET', base .. args.id, unpack(args.fields))
return reply(values[1] and values or {})
