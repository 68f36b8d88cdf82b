#!lua flags=allow-oom
-- Looks up a queue by args.tag. If there is no entry, or the entry is args.replace, it becomes args.entry, if given.
--
-- args.format        the newest that the caller reads. A newer one is left untouched
-- args.writes        the caller is about to write. If the namespace has no format, nothing is done, so that it gives it one
-- args.wasEncrypted  the caller has seen the namespace encrypted, which is written back if Redis has lost that
-- Returns { format, encryption = the namespace's mark, entry = JSON }, each nil if there is none.
--@use scripts/base
local format, encryption = unpack(call('MGET', Key.format, Key.encryption))
format = tonumber(format)
if format and format > args.format or args.writes and not format then return reply({ format = format }) end

if args.wasEncrypted and format and not encryption then
  format, encryption = math.max(format, Shared.ENCRYPTION_FORMAT), 'marking'
  call('SET', Key.format, integer(format))
  call('SET', Key.encryption, encryption)
end

local entry = args.tag and call('HGET', Key.queues, args.tag)
if args.entry and (not entry or entry == args.replace) then
  entry = args.entry
  call('HSET', Key.queues, args.tag, entry)
end
return reply({ format = format, encryption = encryption or nil, entry = entry or nil })
