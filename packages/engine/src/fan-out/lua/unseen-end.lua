--@provides findEnd forgetStandIn noteBeforeRemoval
-- The end of a child that was ended by someone who keeps no books: a stock client, or version 0.1.
--@use scripts/base fan-out/book

local function errorText(json, reason)
  local error = decodeJson(json)
  if error and (not reason or error.message == reason) then return json end
  return cjson.encode({ name = 'Error', message = reason or '' })
end

-- Returns its state and outcome, 'open' if it has not ended, or nil if nothing is left of it.
local function findEnd(id)
  local exists, finishedOn = unpack(redis.pcall('HMGET', base .. id, 'timestamp', 'finishedOn'))
  if exists and not finishedOn then return 'open' end
  local state, keptAt, result, error =
    unpack(call('HMGET', Key.keptOutcome .. id, 'state', 'finishedOn', 'returnvalue', 'd.error'))
  if state and (not exists or keptAt == finishedOn) then return state, state == 'completed' and result or error end
  if not exists then return nil end

  local stored, json, reason = unpack(call('HMGET', base .. id, 'returnvalue', 'd.error', 'failedReason'))
  if stored or not reason or call('ZSCORE', Key.completed, id) then return 'completed', stored end
  state = call('ZSCORE', Key.cancelled, id) and 'cancelled' or call('ZSCORE', Key.expired, id) and 'expired' or 'failed'
  return state, errorText(json, reason)
end

-- Once the book has a child's end, the outcome that CHILD_LINKS had version 0.1 keep has served its purpose.
local function forgetStandIn(book, id)
  if not book.record.keepsResults then call('DEL', Key.keptOutcome .. id) end
end

-- A task that is deleted would take its end with it.
local function noteBeforeRemoval(id)
  local book, index = findChild(id)
  if not book or isEndNoted(book, index) then return end
  local state, text = findEnd(id)
  if state and state ~= 'open' then noteChild(id, state, text); forgetStandIn(book, id) end
end
