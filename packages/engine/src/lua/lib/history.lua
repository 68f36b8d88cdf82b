-- A task's failed attempts and lost workers: the first five and the latest twenty.
--@use base

local function addHistory(id, type, attempt, node, error)
  local history = decodeJson(call('HGET', base .. id, 'd.history')) or {}
  local entry = { name = error.name, message = error.message, code = error.code }
  -- The same failure again needs no second stack.
  if not history[1] or history[#history].error.message ~= error.message then entry.stack = error.stack end
  history[#history + 1] = { type = type, attempt = attempt, at = now, node = node or nil, error = entry }
  if #history > 25 then table.remove(history, 6) end
  call('HSET', base .. id, 'd.history', cjson.encode(history))
end
