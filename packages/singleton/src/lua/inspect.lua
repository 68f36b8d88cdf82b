#!lua flags=no-writes
-- Reads a singleton at one moment.
--
-- Returns { now, lease or '', the lease's milliseconds left, the state's fields and values }.
local leaseKey, stateKey = KEYS[1], KEYS[2]

local time = redis.call('TIME')
return {
  time[1] * 1000 + math.floor(time[2] / 1000),
  redis.call('GET', leaseKey) or '',
  redis.call('PTTL', leaseKey),
  redis.call('HGETALL', stateKey),
}
