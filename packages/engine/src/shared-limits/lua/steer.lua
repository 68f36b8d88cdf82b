#!lua flags=allow-oom
-- Changes the shared limit args.limit. An operator's value outranks the code's.
--
-- args.code       replaces what the code declares, as JSON
-- args.set        changes the operator's values one by one; the names in args.clear are given back to the code
-- args.hold       holds it for that many milliseconds, unless it is held for longer; false ends its hold
-- Returns { now, the { queue, shard } of each grant that must no longer be used }.
--@use scripts/base fleet/notify limits/start-log shared-limits/budget
local before = readBudget()
if args.code then call('HSET', Key.budget, 'code', args.code) end
if args.set then
  for name, value in pairs(args.set) do before.operator[name] = value end
  for _, name in ipairs(args.clear) do before.operator[name] = nil end
  call('HSET', Key.budget, 'operator', cjson.encode(before.operator))
end
if args.hold == false then
  call('HDEL', Key.budget, 'heldUntil')
elseif args.hold then
  call('HSET', Key.budget, 'heldUntil', integer(math.max(now + args.hold, before.heldUntil or 0)))
end

local budget, voided = readBudget(), {}
if budget.rateLimit then renewLog(Key.budgetStarts, budget.rateLimit.per) end
if budget.paused or budget.heldUntil then
  for _, grant in pairs(openGrants()) do
    if grant.expiresAt >= now then voided[#voided + 1] = { grant.queue, grant.shard } end
  end
elseif call('EXISTS', Key.askers) == 1 then
  notify(Shared.ALL_WORKERS, { type = 'permits', limit = args.limit })
end
return reply({ now, voided })
