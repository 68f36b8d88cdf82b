-- What must reach another hash slot is written here, with the change that causes it, and relayed at least once.
--@use scripts/base
local outbox = { posted = false }

local function post(json)
  local number = integer(call('HINCRBY', own .. 'totals', 'outbox', '1'))
  call('HSET', own .. 'outbox-items', number, json)
  call('ZADD', own .. 'outbox', nowText, number)
  outbox.posted = true
end

-- A hint for one process. Nothing depends on its arrival: every listener also reads.
local function notify(client, message)
  redis.pcall('PUBLISH', string.match(own, '^[^:]*') .. ':to:' .. client, cjson.encode(message))
end
