-- Ids that their senders chose, remembered for long enough that sending one again is harmless.
--@use scripts/base
local sentKey = own .. 'sent'
local RESEND_WINDOW = 11 * 60000

local function wasSent(id)
  return (tonumber(call('ZSCORE', sentKey, id)) or 0) > now
end

local sentAny = false

local function rememberSent(id)
  sentAny = true
  call('ZADD', sentKey, integer(now + RESEND_WINDOW), id)
end

flushers[#flushers + 1] = function()
  if not sentAny then return end
  local stale = math.min(call('ZCOUNT', sentKey, '-inf', nowText), 2000)
  if stale > 0 then call('ZREMRANGEBYRANK', sentKey, '0', integer(stale - 1)) end
  call('PEXPIRE', sentKey, integer(RESEND_WINDOW))
end
