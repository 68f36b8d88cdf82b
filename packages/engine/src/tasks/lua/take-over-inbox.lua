#!lua flags=allow-oom
-- Gives run args.id the args.messages, each { text, key or false }, that followed number args.after in the inbox of its
-- original. It skips those that it has had. Returns how many it has had in all, or false if there is no such run.
--@use scripts/base tasks/inbox
local job = base .. args.id
local name, node, stored = unpack(call('HMGET', job, 'name', 'pb', 'd.carried'))
if not name then return reply(false) end
local carried, last = tonumber(stored) or 0, args.after + #args.messages
-- It has more already, or a failover has lost some that came before these.
if carried >= last or carried < args.after then return reply(carried) end

for index = carried - args.after + 1, #args.messages do putMessage(job, unpack(args.messages[index])) end
call('HSET', job, 'd.carried', integer(last))
announceMessage(args.id, node)
return reply(last)
