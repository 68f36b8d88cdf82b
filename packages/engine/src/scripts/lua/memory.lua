--@provides readMemory
-- Redis's `maxmemory` and the bytes that it uses. Both are 0 if it does not say.

local function readMemory()
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return 0, 0 end
  return tonumber(string.match(info, '\nmaxmemory:(%d+)')) or 0, tonumber(string.match(info, '\nused_memory:(%d+)')) or 0
end
