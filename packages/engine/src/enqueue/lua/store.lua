--@provides storeTask
-- Writes a new task.
--@use scripts/base enqueue/job limits/keys queues/delayed queues/queue queues/ready tasks/enter
local promotedDue = false

-- `options` is the JSON for BullMQ's `opts`, and `priority` BullMQ's number, as text. `extra`, if any, may have:
--   delay | at   milliseconds from now, or a moment; a moment in the past is what the handler sees as `scheduledFor`
--   expiresIn    counted from when it is due
--   links        what other structures know of it: key, rawKey, unique, keepResult, parent = { id, call }, series
--   keyLimits    JSON for its key's group, used until a worker writes its own
local function storeTask(id, name, data, options, priority, extra)
  if not extra then
    writeJob(id, name, data, options, priority, '0')
    emit('added', 'jobId', id, 'name', name)
    return pushReady(id, tonumber(priority))
  end

  local due = extra.at or now + (extra.delay or 0)
  local links = extra.links
  local fields = due == now and {} or { 'd.due', integer(due) }
  if extra.expiresIn then
    links = links or {}
    links.expires = math.max(due, now) + extra.expiresIn
    call('ZADD', Key.expiring, integer(links.expires), id)
  end
  if links then
    fields[#fields + 1] = 'd.links'
    fields[#fields + 1] = cjson.encode(links)
    if links.parent then call('HSET', Key.awaited, id, cjson.encode(links.parent)) end
    local group = extra.keyLimits and groupOf(links.key)
    if group and not keys.groups[group] then call('HSETNX', Key.keyGroups, group, extra.keyLimits) end
  end
  writeJob(id, name, data, options, priority, integer(math.max(0, due - now)), unpack(fields))
  emit('added', 'jobId', id, 'name', name)
  if due > now then return pushDelayed(id, due) end
  -- Tasks that fell due while no worker had room were ready before this one.
  if not promotedDue and links and links.key and limitsOf(links.key).ordered then
    promotedDue = true
    promoteDue()
  end
  makeReady(id, tonumber(priority), links)
end
