#!lua flags=allow-oom
-- The lease guard's renewal: extends what token ARGV[1] holds by ARGV[2] milliseconds.
-- KEYS[1] is a lock or, with the shard's prefix in ARGV[3], the receipt of a claim whose reply has not been read yet.
local function extend(lockKey)
  if redis.call('GET', lockKey) == ARGV[1] then redis.call('PEXPIRE', lockKey, ARGV[2]) end
end

if ARGV[3] == '' then return extend(KEYS[1]) end
local receipt = redis.call('GET', KEYS[1])
for _, id in ipairs(receipt and cmsgpack.unpack(receipt)[3] or {}) do extend(ARGV[3] .. id .. ':lock') end
