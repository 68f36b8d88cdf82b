#!lua flags=allow-oom
-- Records the start of a run under a lease that was just won, and gives the run its fence.
-- Calling it again with the same token only raises the fence to `floor`.
--
-- Returns the fence, 0 if the lease is not this token's, or -1 if the singleton is paused.
local leaseKey, stateKey = KEYS[1], KEYS[2]
local token, floor, holder = ARGV[1], tonumber(ARGV[2]), ARGV[3]

if redis.call('GET', leaseKey) ~= token then return 0 end
local lastToken, lastFence, paused, requested =
  unpack(redis.call('HMGET', stateKey, 'token', 'fence', 'paused', 'requested'))
local fence = tonumber(lastFence) or 0

if lastToken ~= token then
  if paused and not requested then return -1 end
  local time = redis.call('TIME')
  local micros = time[1] * 1000000 + time[2]
  -- The clock carries the fence across a Redis that came back empty.
  fence = math.max(fence + 1, micros)
  redis.call('HSET', stateKey, 'token', token, 'holder', holder, 'startedAt', math.floor(micros / 1000))
  redis.call('HDEL', stateKey, 'requested')
end

fence = math.max(fence, floor)
redis.call('HSET', stateKey, 'fence', string.format('%.0f', fence))
return fence
