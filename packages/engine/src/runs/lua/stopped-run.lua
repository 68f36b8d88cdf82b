--@provides flagIfStopped
-- Flags a workflow run that ends without its interpreter having ended it, so that nothing has undone its steps.
-- It reads the journal's entries that docs/workflows.md lists. For one in memory, core's not-undone.ts does the same.
--@use scripts/base encryption/sealed

local function fromBase64(text)
  local alphabet = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'
  return (string.gsub(text, '....', function(group)
    local bits = 0
    for at = 1, 4 do bits = bits * 64 + (string.find(alphabet, string.sub(group, at, at), 1, true) or 1) - 1 end
    return string.char(math.floor(bits / 65536), math.floor(bits / 256) % 256, bits % 256)
  end))
end

-- An entry whose element JSON cannot hold is MessagePack: three bytes, the names of its fields, then kind, id and path.
local function pathOfUndo(entry)
  local packed = string.match(string.sub(entry, 1, 4096), '^{"%$drover":"([^"]*)')
  local ok, path = pcall(function()
    if packed then return (select(5, cmsgpack.unpack_limit(fromBase64(packed), 4, 3))) end
    return cjson.decode(string.match(entry, '"path":(".-"),"[ic]'))
  end)
  return ok and type(path) == 'string' and path or 'a step'
end

-- Calls `visit` once with each field that matches. HKEYS would do, but a worker's ACL lacks it.
local function eachField(job, pattern, visit)
  local cursor, seen = '0', {}
  repeat
    local page = call('HSCAN', job, cursor, 'MATCH', pattern, 'COUNT', '1000')
    for at = 1, #page[2], 2 do
      if not seen[page[2][at]] then visit(page[2][at]) end
      seen[page[2][at]] = true
    end
    cursor = page[1]
  until cursor == '0'
end

-- The paths of the children that it awaits and of the undos that it owes, latest first, and how many more there are.
local function listOwed(job)
  local paths, listed, numbers, more = {}, {}, {}, 0
  local function add(path)
    if listed[path] then return end
    listed[path], paths[#paths + 1] = true, path
  end
  eachField(job, 'j:call:*', function(field)
    if #paths < Shared.MAX_NOT_UNDONE then add((string.gsub(field, '^j:call:%d+:', ''))) else more = more + 1 end
  end)
  eachField(job, 'j:undo:*', function(field) numbers[#numbers + 1] = tonumber(string.sub(field, 8)) end)
  table.sort(numbers)
  for index = #numbers, 1, -1 do
    if #paths == Shared.MAX_NOT_UNDONE then return paths, more + index end
    add(pathOfUndo(call('HGET', job, 'j:undo:' .. integer(numbers[index]))))
  end
  return paths, more
end

-- Call it before a task is concluded as failed or cancelled. `task` is from readEnding().
local function flagIfStopped(id, task, reason)
  local job = base .. id
  local hasBegun, storedHeader, changed, attention =
    unpack(call('HMGET', job, 'd.version', 'j:run', 'j:changed', 'd.attention'))
  if not hasBegun then return end
  call('HDEL', job, 'd.setbacks', 'd.waits')
  local header = decodeJson(storedHeader)
  if header and header.endedIn then return end
  -- The task's end forgets the cancellation, and a retry must undo the run instead of carrying it forward.
  if header and task.cancel and not header.cancelled then
    header.cancelled = 'The task was cancelled.'
    call('HSET', job, 'j:run', cjson.encode(header))
  end
  -- It has not moved since it was last flagged.
  if changed == '"stopped"' then return end

  -- The cut may have split a character. A worker cuts a reason before it seals it.
  if #reason > Shared.MAX_STOP_REASON and not findSealed(reason) then
    reason = string.gsub(string.sub(reason, 1, Shared.MAX_STOP_REASON), '[\192-\255][\128-\191]*$', '') .. '…'
  end
  local lines = decodeJson(attention) or {}
  local paths, more = listOwed(job)
  for _, path in ipairs(paths) do lines[#lines + 1] = path .. ': the run was stopped: ' .. reason end
  if more > 0 then lines[#lines + 1] = 'and ' .. integer(more) .. ' more' end
  lines[1] = lines[1] or 'The run was stopped before its end: ' .. reason
  -- An interpreter of any release takes the flag down when it finds `changed` and can go on.
  call('HSET', job, 'd.attention', cjson.encode(lines), 'j:changed', '"stopped"')
end
