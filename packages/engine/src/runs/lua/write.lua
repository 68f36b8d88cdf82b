#!lua flags=allow-oom
-- Writes on behalf of running tasks, each under its lease. Sending the same args.batch again is harmless.
--
-- args.writes is a list of { id, token, started, committed } with any of: emitted, progress, logs, stdout, stderr, checkpoint,
-- trial, and changes (to a journal: version, began, set, remove, consume, release, posts, position, waits, trace, attention).
-- Returns { held = for each, whether it had its lease, posted = whether it left any hand-offs }.
--@use scripts/base feeds/append hand-offs/post leases/lease queues/queue runs/last-write upkeep/suspicion

local function appendOutput(job, field, printed)
  --@use runs/printed
  appendPrinted(job, field, printed)
end

-- A reading of the inbox starts after `d.consumed`, which must keep up even if the inbox is never empty.
local function consume(job, sequences)
  local removed, consumed = 0, tonumber(call('HGET', job, 'd.consumed')) or 0
  for _, sequence in ipairs(sequences) do
    removed = removed + call('HDEL', job, 'm:' .. integer(sequence))
    if sequence == consumed + 1 then consumed = sequence end
  end
  if removed == 0 then return end
  local isEmpty = call('HINCRBY', job, 'd.unread', integer(-removed)) == 0
  call('HSET', job, 'd.consumed', isEmpty and call('HGET', job, 'd.received') or integer(consumed))
end

local function commit(job, change, token)
  local fields = change.set or {}
  local function set(field, value)
    fields[#fields + 1] = field
    fields[#fields + 1] = value
  end
  if change.version then set('d.version', integer(change.version)) end
  if change.began then set('d.began', integer(change.began)) end
  if change.position then set('d.position', change.position) end
  if change.waits then set('d.waits', token .. ' ' .. change.waits) end
  if change.attention then
    set('d.attention', change.attention)
  elseif change.attention == false then
    call('HDEL', job, 'd.attention')
  end
  if change.trace then
    local first = call('HINCRBY', job, 'd.traced', integer(#change.trace)) - #change.trace
    for index, entry in ipairs(change.trace) do
      set('t:' .. integer((first + index - 1) % Shared.MAX_TRACE_ENTRIES), entry)
    end
  end
  if change.remove then callMany('HDEL', job, change.remove) end
  callMany('HSET', job, fields)
  if change.consume then consume(job, change.consume) end
  for _, key in ipairs(change.release or {}) do
    if call('HDEL', job, 's:' .. key) == 1 then call('HINCRBY', job, 'd.signalKeys', '-1') end
  end
  for _, json in ipairs(change.posts or {}) do postHandOff(json) end
end

local function apply(id, job, write)
  if write.emitted then appendEmitted(id, write.emitted) end
  if write.progress then
    call('HSET', job, 'progress', write.progress)
    if #write.progress <= Shared.MAX_TEXT_IN_EVENT or not isOurs(id) then
      emit('progress', 'jobId', id, 'data', write.progress)
    else
      tellFollowers(id)
    end
  end
  if write.logs then
    callMany('RPUSH', job .. Name.logs, write.logs)
    call('LTRIM', job .. Name.logs, integer(-Shared.MAX_LOG_LINES), '-1')
  end
  if write.stdout then appendOutput(job, 'd.stdout', write.stdout) end
  if write.stderr then appendOutput(job, 'd.stderr', write.stderr) end
  if write.checkpoint then call('HSET', job, 'd.checkpoint', write.checkpoint) end
  if write.trial then markTrial(job, write.trial) end
  for _, change in ipairs(write.changes or {}) do commit(job, change, write.token) end
  if write.survived then call('HDEL', job, 'd.lost', 'd.alone', 'd.groups', 'd.setbacks') end
end

local held = {}
for index, write in ipairs(args.writes) do
  local job = base .. write.id
  local last = holdsLease(write.id, write.token, write.started, call('GET', job .. Name.lock))
    and lastWrite(job, write.token, write.committed)
  held[index] = last and true or false
  if last and last < args.batch then
    call('HSET', job, 'd.write', write.token .. ' ' .. integer(args.batch))
    apply(write.id, job, write)
  end
end
return reply({ held = held, posted = handOffs.posted })
