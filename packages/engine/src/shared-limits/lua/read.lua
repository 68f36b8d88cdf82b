#!lua flags=no-writes
-- Returns a shared limit as { limits = JSON of what readBudget() gives, active }, or false if no worker has declared it.
--@use scripts/base shared-limits/budget
local MAX_CHECKED = 1000
local budget = readBudget()
if not budget.code then return reply(false) end

local active = call('ZCOUNT', Key.permits, '(' .. nowText, '+inf')
-- The lease guard renews only the lock.
for _, id in ipairs(call('ZRANGE', Key.permits, '-inf', nowText, 'BYSCORE', 'LIMIT', 0, MAX_CHECKED)) do
  active = active + call('EXISTS', base .. id .. Name.lock)
end
return reply({ limits = cjson.encode(budget), active = active })
