-- Writes a new task.
--@use enter

-- `options` is the JSON for BullMQ's `opts`, and `priority` BullMQ's number, as text. `extra`, if any, may have:
--   delay | at   milliseconds from now, or a moment; a moment in the past is what the handler sees as `scheduledFor`
--   expiresIn    counted from when it is due
--   links        what other structures know of it: key, rawKey, unique, keepResult, parent = { id, call }, series
--   keyLimits    JSON for its key's group, used until a worker writes its own
local function storeTask(id, name, data, options, priority, extra)
  if not extra then
    call('HSET', base .. id, 'name', name, 'data', data, 'opts', options, 'timestamp', nowText, 'delay', '0',
      'priority', priority)
    emit('added', 'jobId', id, 'name', name)
    return pushReady(id, tonumber(priority))
  end

  local due = extra.at or now + (extra.delay or 0)
  local links = extra.links
  local fields = { 'name', name, 'data', data, 'opts', options, 'timestamp', nowText,
    'delay', integer(math.max(0, due - now)), 'priority', priority }
  if due ~= now then fields[13], fields[14] = 'd.due', integer(due) end
  if extra.expiresIn then
    links = links or {}
    links.expires = math.max(due, now) + extra.expiresIn
    call('ZADD', own .. 'expiring', integer(links.expires), id)
  end
  if links then
    fields[#fields + 1] = 'd.links'
    fields[#fields + 1] = cjson.encode(links)
    if links.parent then call('HSET', own .. 'awaited', id, cjson.encode(links.parent)) end
    local group = extra.keyLimits and string.match(links.key, '^[^\n]*')
    if group and not keys.groups[group] then call('HSETNX', own .. 'key-groups', group, extra.keyLimits) end
  end
  call('HSET', base .. id, unpack(fields))
  emit('added', 'jobId', id, 'name', name)
  if due > now then pushDelayed(id, due) else enter(id, tonumber(priority), links) end
end
