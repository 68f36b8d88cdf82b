--@provides readWaits
-- What a workflow run is waiting for.
--@use scripts/base

-- As JSON, or nil. The waits hold only until another turn writes, so a turn that has none need not clear them.
local function readWaits(job)
  local waits, write = unpack(call('HMGET', job, 'd.waits', 'd.write'))
  local token, json = string.match(waits or '', '^(%S+) (.*)$')
  return token and token == string.match(write or '', '^%S+') and json or nil
end
