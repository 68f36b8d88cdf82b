-- Mends Drover's own structures after a stock client has finished, retried or removed a task behind their back.
-- Each pass looks at a few entries, and keeps its cursors in `cursors`.
--@use tasks/conclude

local function hasEnded(id)
  local fields = redis.pcall('HMGET', base .. id, 'timestamp', 'finishedOn')
  return not fields[1] or fields[2]
end

local function scanSome(command, name, visit)
  if call('EXISTS', own .. name) == 0 then return end
  local page = call(command, own .. name, call('HGET', own .. 'cursors', name) or '0', 'COUNT', '200')
  if page[1] == '0' then call('HDEL', own .. 'cursors', name) else call('HSET', own .. 'cursors', name, page[1]) end
  for index = 1, #page[2], command == 'SSCAN' and 1 or 2 do visit(page[2][index], page[2][index + 1]) end
end

local function repairKey(key)
  for _, id in ipairs(call('ZRANGE', own .. 'admitted:' .. key, '0', '19')) do
    if hasEnded(id) then leaveKey(id, key) end
  end
  markKey(key)
end

local function repairChild(id, parentJson)
  local parent = decodeJson(parentJson)
  if not parent or not hasEnded(id) then return end
  local fields = redis.pcall('HMGET', base .. id, 'returnvalue', 'failedReason')
  if call('ZSCORE', base .. 'completed', id) then
    tellParent(id, parent, 'completed', fields[1] or '')
  elseif fields[2] then
    tellParent(id, parent, 'failed', nil, { name = 'Error', message = fields[2] })
  else
    tellParent(id, parent, 'failed', nil, droverError('NOT_FOUND', 'The task was removed before its end was known.'))
  end
end

local function repairAll()
  scanSome('ZSCAN', 'keys', repairKey)
  scanSome('HSCAN', 'awaited', repairChild)
  scanSome('HSCAN', 'unique', function(field, id)
    if call('EXISTS', base .. id) == 0 then freeTimedKey(id, field) end
    if hasEnded(id) then call('HDEL', uniqueKey, field) end
  end)
  scanSome('SSCAN', 'noted', function(id)
    if hasEnded(id) then call('SREM', own .. 'noted', id) end
  end)
  scanSome('ZSCAN', 'keying', function(id)
    if hasEnded(id) or call('ZSCORE', base .. 'delayed', id) then call('ZREM', keyingKey, id) end
  end)
  scanSome('ZSCAN', 'suspended', function(id)
    if hasEnded(id) then call('ZREM', own .. 'suspended', id) end
  end)
  for _, state in ipairs({ 'cancelled', 'expired' }) do
    scanSome('ZSCAN', state, function(id)
      if not call('ZSCORE', base .. 'failed', id) and call('EXISTS', base .. id .. ':lock') == 0 then call('ZREM', own .. state, id) end
    end)
  end
end
