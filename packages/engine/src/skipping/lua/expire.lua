#!lua flags=allow-oom
-- Expires those of the tasks args.ids that have not started, ahead of their time. Returns whether that posted a hand-off.
--@use scripts/base hand-offs/post skipping/expiry tasks/withdraw
for _, id in ipairs(args.ids) do
  setExpiry(id, function() return now end)
  expireTask(id)
end
callMany('ZREM', Key.expiring, args.ids)
return reply(handOffs.posted)
