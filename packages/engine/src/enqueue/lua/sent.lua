--@provides wasSent rememberSent
-- Ids that their senders chose, remembered for long enough that sending one again is harmless.
--@use scripts/base

local function wasSent(id)
  return (tonumber(call('ZSCORE', Key.sent, id)) or 0) > now
end

local sentAny = false

local function rememberSent(id)
  sentAny = true
  call('ZADD', Key.sent, integer(now + Shared.RECEIPT_LIFE), id)
end

flushers[#flushers + 1] = function()
  if not sentAny then return end
  local stale = math.min(call('ZCOUNT', Key.sent, '-inf', nowText), 2000)
  if stale > 0 then call('ZREMRANGEBYRANK', Key.sent, '0', integer(stale - 1)) end
  call('PEXPIRE', Key.sent, Text.RECEIPT_LIFE)
end
