#!lua flags=allow-oom
-- Puts args.message in the inbox of task args.id, and wakes it. A repeat of args.messageId is ignored for args.remember ms.
-- A repeat of args.key is ignored for as long as the task is stored, unless the run has dropped that signal.
-- Returns 'delivered', 'finished', 'not-found', 'full' if args.limit messages are unread or kept for later,
-- 'too-many-keys' if it has had args.maxKeys keys, { otherTask } if its name is not args.task, or { movedTo = a shard's
-- number } if its inbox is closed. With args.hasNoSecret, an encrypted namespace answers NEEDS_SECRET.
--@use scripts/base tasks/inbox
local receiptKey = Key.messageReceipt .. args.messageId
local hasReceipt = call('EXISTS', receiptKey) == 1
if hasReceipt and not args.key then return reply('delivered') end

if args.hasNoSecret and call('HEXISTS', Key.meta, 'drover.encrypted') == 1 and not hasReceipt then
  return reply(Shared.NEEDS_SECRET)
end

local job = base .. args.id
local name, finishedOn, unread, node, wasStopped, keptSignals, keyCount, movedTo = unpack(redis.pcall('HMGET', job,
  'name', 'finishedOn', 'd.unread', 'pb', 'j:changed', 'j:signals', 'd.signalKeys', 'd.movedTo'))
-- Retention may have removed a run that this very signal brought to its end.
if not name then return reply(hasReceipt and 'delivered' or 'not-found') end
if args.task and args.task ~= name then return reply({ otherTask = name }) end
if movedTo then return reply({ movedTo = tonumber(movedTo) }) end
if args.key and call('HEXISTS', job, 's:' .. args.key) == 1 then return reply('delivered') end
-- A run that was stopped can go on, and will then need the ends of its children, which come with no limit.
if finishedOn and (args.limit or not wasStopped) then return reply('finished') end
if args.limit and (tonumber(unread) or 0) + (tonumber(keptSignals) or 0) >= args.limit then return reply('full') end
if args.key and (tonumber(keyCount) or 0) >= args.maxKeys then return reply('too-many-keys') end

call('SET', receiptKey, '1', 'PX', integer(args.remember))
putMessage(job, args.message, args.key)
-- A fan-out is suspended too, but has no handler to wake.
if node or call('HEXISTS', job, 'd.fanOut') == 0 then announceMessage(args.id, node) end
return reply('delivered')
