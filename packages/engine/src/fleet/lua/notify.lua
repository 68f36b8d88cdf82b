--@provides notify
-- Sends a notice to one process. Nothing depends on its arrival: every listener also reads.
--@use scripts/base

local function notify(client, message)
  redis.pcall('PUBLISH', string.match(own, '^[^:]*') .. Shared.NOTICE_CHANNEL .. client, cjson.encode(message))
end
