--@provides repairAll
-- Mends Drover's own structures after a stock client has finished, retried or removed a task behind their back.
-- Each pass looks at a few entries, and keeps its cursors in `cursors`.
--@use scripts/base enqueue/unique limits/keys tasks/stored-end tasks/unfinished

local function scanSome(command, name, visit)
  if call('EXISTS', own .. name) == 0 then return end
  local page = call(command, own .. name, call('HGET', Key.cursors, name) or '0', 'COUNT', '200')
  if page[1] == '0' then call('HDEL', Key.cursors, name) else call('HSET', Key.cursors, name, page[1]) end
  for index = 1, #page[2], command == 'SSCAN' and 1 or 2 do visit(page[2][index], page[2][index + 1]) end
end

local function repairKey(key)
  for _, id in ipairs(call('ZRANGE', Key.admitted .. key, '0', '19')) do
    if not isUnfinished(id) then leaveKey(id, key) end
  end
  markKey(key)
end

local function repairChild(id, parentJson)
  local parent = decodeJson(parentJson)
  if parent and not isUnfinished(id) then tellStoredEnd(id, parent) end
end

local function repairAll()
  scanSome('ZSCAN', Name.busyKeys, repairKey)
  scanSome('HSCAN', Name.awaited, repairChild)
  scanSome('HSCAN', Name.unique, function(field, id)
    if call('EXISTS', base .. id) == 0 then freeTimedKey(id, field) end
    if not isUnfinished(id) then call('HDEL', Key.unique, field) end
  end)
  scanSome('SSCAN', Name.noted, function(id)
    if not isUnfinished(id) then call('SREM', Key.noted, id) end
  end)
  scanSome('ZSCAN', Name.keying, function(id)
    -- One that waits for a secret keeps its place.
    local isPutOff = call('ZSCORE', Key.delayed, id) and call('HEXISTS', base .. id, 'd.needs') == 0
    if isPutOff or not isUnfinished(id) then call('ZREM', Key.keying, id) end
  end)
  scanSome('ZSCAN', Name.suspended, function(id)
    if not isUnfinished(id) then call('ZREM', Key.suspended, id) end
  end)
  for _, state in ipairs({ 'cancelled', 'expired' }) do
    scanSome('ZSCAN', state, function(id)
      if not call('ZSCORE', Key.failed, id) and call('EXISTS', base .. id .. Name.lock) == 0 then
        call('ZREM', own .. state, id)
      end
    end)
  end
end
