#!lua flags=allow-oom
-- Sets the namespace's encryption mark to args.to, and tells the workers. 'on' only completes a 'marking'.
-- Returns the mark that it has then, or false.
--@use scripts/base fleet/notify
local mark = call('GET', Key.encryption)
-- Redis may have lost the format since the caller read it.
if (tonumber(call('GET', Key.format)) or 0) < Shared.ENCRYPTION_FORMAT then return reply(mark) end
if args.to == 'on' and mark ~= 'marking' or args.to == 'marking' and mark == 'on' then return reply(mark) end
call('SET', Key.encryption, args.to)
notify(Shared.ALL_WORKERS, { type = 'encryption' })
return reply(args.to)
