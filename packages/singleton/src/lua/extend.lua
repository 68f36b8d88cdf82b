#!lua flags=allow-oom
-- Takes the place of Redlock's own script, which sets the expiry outright: a touch that arrives late
-- would then cut short a longer extension that the holder relies on.
--
-- Returns 1, or 0 if the lease is not this token's.
local leaseKey = KEYS[1]
local token, duration = ARGV[1], ARGV[2]

if redis.call('GET', leaseKey) ~= token then return 0 end
redis.call('PEXPIRE', leaseKey, duration, 'GT')
return 1
