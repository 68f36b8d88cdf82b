--@provides notify recallPrefetched
-- Sends a notice to one process. Nothing depends on its arrival: every listener also reads.
--@use scripts/base

local function notify(client, message)
  redis.pcall('PUBLISH', string.match(own, '^[^:]*') .. Shared.NOTICE_CHANNEL .. client, cjson.encode(message))
end

-- Asks every worker to give back the tasks of this shard that it has not started.
local function recallPrefetched()
  if call('EXISTS', Key.active) == 1 then notify(Shared.ALL_WORKERS, { type = 'recall', shard = own }) end
end
