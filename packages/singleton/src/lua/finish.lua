#!lua flags=allow-oom
-- Ends a run. The lease turns into the rest, which keeps every process waiting and needs none to be alive.
-- A run that lost its lease still gets its rest, unless a later run has begun.
--
-- Returns 1, or 0 if it changed nothing.
local leaseKey, stateKey = KEYS[1], KEYS[2]
local token, fence, rest, failure = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]

local lease = redis.call('GET', leaseKey)
local lastFence, requested = unpack(redis.call('HMGET', stateKey, 'fence', 'requested'))
if lease ~= token and (lease or (tonumber(lastFence) or 0) > fence) then return 0 end

if rest > 0 and not requested then
  redis.call('SET', leaseKey, 'rest', 'PX', ARGV[3])
else
  redis.call('DEL', leaseKey)
end
local time = redis.call('TIME')
redis.call('HSET', stateKey, 'endedAt', time[1] * 1000 + math.floor(time[2] / 1000), 'error', failure)
return 1
