#!lua flags=allow-oom
-- Adds args.part, if given, to the list args.key, and keeps the list for args.keepFor more milliseconds.
-- Only with args.create does it begin one. Returns whether the list exists.
--@use base
if not args.create and call('EXISTS', args.key) == 0 then return reply(false) end
if args.part then call('RPUSH', args.key, args.part) end
call('PEXPIRE', args.key, integer(args.keepFor))
return reply(true)
