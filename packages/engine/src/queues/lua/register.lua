#!lua flags=allow-oom
-- Looks up a queue by args.tag. If there is no entry, or the entry is args.replace, it becomes args.entry, if given.
-- Returns { format = the namespace's format version, entry = JSON or nil }. A newer format is left untouched.
--@use scripts/base
local format = tonumber(call('GET', Key.format))
if format and format > args.format then return reply({ format = format }) end

local entry = args.tag and call('HGET', Key.queues, args.tag)
if args.entry and (not entry or entry == args.replace) then
  entry = args.entry
  call('HSET', Key.queues, args.tag, entry)
end
if not format and args.entry then call('SET', Key.format, integer(args.format)) end
return reply({ format = args.format, entry = entry or nil })
