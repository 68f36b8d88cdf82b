#!lua flags=allow-oom
-- An operator's change: 'pause', 'resume', 'run' or 'remove'. None of them takes a lease from a run.
--
-- Returns 'done', 'unknown', or 'running' for a removal that has to wait.
local leaseKey, stateKey = KEYS[1], KEYS[2]
local action = ARGV[1]

if redis.call('EXISTS', stateKey) == 0 then return 'unknown' end
local lease = redis.call('GET', leaseKey)

if action == 'pause' then
  redis.call('HSET', stateKey, 'paused', 1)
  redis.call('HDEL', stateKey, 'requested')
elseif action == 'resume' then
  redis.call('HDEL', stateKey, 'paused')
elseif action == 'run' then
  redis.call('HSET', stateKey, 'requested', 1)
  if lease == 'rest' then redis.call('DEL', leaseKey) end
elseif action == 'remove' then
  if lease and lease ~= 'rest' then return 'running' end
  redis.call('DEL', leaseKey, stateKey)
end
return 'done'
