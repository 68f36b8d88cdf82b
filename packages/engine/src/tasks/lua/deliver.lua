#!lua flags=allow-oom
-- Puts args.message in the inbox of task args.id, and wakes it. A repeat of args.messageId is ignored for args.remember ms.
-- A repeat of args.key is ignored for as long as the task is stored.
-- Returns 'delivered', 'finished', 'not-found', 'full' if args.limit messages are unread or kept for later,
-- 'too-many-keys' if it has had args.maxKeys keys, or { otherTask } if its name is not args.task.
--@use scripts/base fleet/notify tasks/enter
local receiptKey = Key.messageReceipt .. args.messageId
local hasReceipt = call('EXISTS', receiptKey) == 1
if hasReceipt and not args.key then return reply('delivered') end

local job = base .. args.id
local name, finishedOn, unread, node, wasStopped, keptSignals, keyCount =
  unpack(redis.pcall('HMGET', job, 'name', 'finishedOn', 'd.unread', 'pb', 'j:changed', 'j:signals', 'd.signalKeys'))
-- Retention may have removed a run that this very signal brought to its end.
if not name then return reply(hasReceipt and 'delivered' or 'not-found') end
if args.task and args.task ~= name then return reply({ otherTask = name }) end
if args.key and call('HEXISTS', job, 's:' .. args.key) == 1 then return reply('delivered') end
-- A run that was stopped can go on, and will then need the ends of its children, which come with no limit.
if finishedOn and (args.limit or not wasStopped) then return reply('finished') end
if args.limit and (tonumber(unread) or 0) + (tonumber(keptSignals) or 0) >= args.limit then return reply('full') end
if args.key and (tonumber(keyCount) or 0) >= args.maxKeys then return reply('too-many-keys') end

if args.key then call('HSET', job, 's:' .. args.key, '', 'd.signalKeys', integer((tonumber(keyCount) or 0) + 1)) end
call('SET', receiptKey, '1', 'PX', integer(args.remember))
call('HSET', job, 'm:' .. integer(call('HINCRBY', job, 'd.received', '1')), args.message)
call('HINCRBY', job, 'd.unread', '1')
if not resume(args.id) and node then notify(node, { type = 'message', shard = own, jobId = args.id }) end
return reply('delivered')
