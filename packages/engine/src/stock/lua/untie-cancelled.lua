#!lua flags=allow-oom
-- For another client's job args.id, which was cancelled and is about to be finished as a failure. A parent that has no
-- option for that stops waiting for it. If it never started, it stands for no duplicate.
--@use scripts/base stock/on-demand
local storedParent, started = unpack(redis.pcall('HMGET', base .. args.id, 'parent', 'ats'))
local parent = decodeJson(storedParent) or {}
if not (parent.fpof or parent.cpof or parent.idof or parent.rdof) then stock().leaveParent(args.id) end
if (tonumber(started) or 0) == 0 then stock().freeDeduplicationId(args.id) end
return reply(true)
