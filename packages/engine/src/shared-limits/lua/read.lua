#!lua flags=no-writes
-- Returns a shared limit as { limits = JSON of what readBudget() gives, active, granted, rate }, or false if no worker has declared it.
--@use scripts/base limits/rate-room shared-limits/budget
local MAX_CHECKED = 1000
local budget = readBudget()
if not budget.code then return reply(false) end

local active = call('ZCOUNT', Key.permits, '(' .. nowText, '+inf')
-- The lease guard renews only the lock.
for _, id in ipairs(call('ZRANGE', Key.permits, '-inf', nowText, 'BYSCORE', 'LIMIT', 0, MAX_CHECKED)) do
  active = active + call('EXISTS', base .. id .. Name.lock)
end

local limiter = budget.rateLimit and { max = budget.rateLimit.max, per = budget.rateLimit.per, log = Key.budgetStarts, reserved = 0 }
local granted = {}
for _, grant in pairs(openGrants()) do
  if grant.expiresAt >= now then granted[#granted + 1] = { queue = grant.queue, count = grant.count } end
  if limiter and grant.expiresAt + limiter.per >= now then limiter.reserved = limiter.reserved + grant.count end
end
return reply({ limits = cjson.encode(budget), active = active, granted = granted, rate = limiter and readRate(limiter) or nil })
