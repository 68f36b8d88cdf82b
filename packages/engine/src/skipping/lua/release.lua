#!lua flags=allow-oom
-- Makes those of the tasks args.ids that are still delayed ready, in that order. Each keeps its `scheduledFor`.
-- With args.areSlots their due time is on the test's clock, so their expiry is brought forward with them.
--@use scripts/base queues/delay-score skipping/expiry tasks/enter tasks/withdraw
for _, id in ipairs(args.ids) do
  local score = tonumber(call('ZSCORE', Key.delayed, id))
  if score and withdraw(id) then
    if args.areSlots then setExpiry(id, function(expires) return expires - dueOfScore(score) + now end) end
    call('HSET', base .. id, 'd.readyAt', nowText)
    makeReadyAgain(id, 'delayed')
  end
end
return reply(true)
