--@provides addHistory
-- A task's failed attempts and lost workers: the first five and the latest twenty, or fewer if they are very large.
--@use scripts/base

-- An error with its causes and inner errors, without what only steers a run.
local function errorForHistory(error, withStacks)
  local kept = { name = error.name, message = error.message, code = error.code, omittedErrors = error.omittedErrors,
    digest = error.digest, stack = withStacks and error.stack or nil,
    cause = error.cause and errorForHistory(error.cause, withStacks) }
  for index, inner in ipairs(error.errors or {}) do
    kept.errors = kept.errors or {}
    kept.errors[index] = errorForHistory(inner, withStacks)
  end
  return kept
end

local function isSameFailure(one, other)
  if not (one and other) then return one == other end
  -- Sealed messages never match.
  if one.digest then return one.digest == other.digest end
  return one.message == other.message and isSameFailure(one.cause, other.cause) and
    isSameFailure(one.errors and one.errors[1], other.errors and other.errors[1])
end

local function addHistory(id, type, attempt, node, error)
  local MAX_ENTRIES, FIRST_KEPT, MAX_BYTES = 25, 5, 256 * 1024
  local history = decodeJson(call('HGET', base .. id, 'd.history')) or {}
  -- The same failure again needs no second stack.
  local isRepeat = history[1] and isSameFailure(history[#history].error, error)
  history[#history + 1] = { type = type, attempt = attempt, at = now, node = node or nil,
    error = errorForHistory(error, not isRepeat) }
  local text = cjson.encode(history)
  while #history > MAX_ENTRIES or #text > MAX_BYTES and #history > 2 do
    table.remove(history, math.min(FIRST_KEPT + 1, #history - 1))
    text = cjson.encode(history)
  end
  call('HSET', base .. id, 'd.history', text)
end
