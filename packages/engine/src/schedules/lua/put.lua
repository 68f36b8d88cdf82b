#!lua
-- Registers schedule args.id, or replaces its definition. Its next run moves only if its timing has changed.
--
-- args.fields      the definition: label, name, task, rules, period, startAt, data, options, priority, extra, digest,
--                  twinDigest, and sealedWith if it is encrypted
-- args.declared    whether a worker declares it
-- args.first       its first slot, counted from now; nil if it has none
-- args.startsNow   startAt is the caller's "now", which differs between replicas and is no change of timing
-- args.reworded    { from, to }: its cron has the same words and fewer slots, so the slot `from` gives way to `to`
-- Returns false, and changes nothing, if a twin has been stored or the slot has moved since the caller looked.
--@use scripts/base schedules/position schedules/schedule
local id, fields = args.id, args.fields
local key = Key.schedule .. id
local old = readSchedule(id, { 'revision', 'digest', 'period', 'startAt', 'slot', 'endedAt', 'paused', 'lastTaskId' })
if not old.revision and fields.twinDigest ~= '' and (findTwin(fields.twinDigest) or id) ~= id then return reply(false) end
if args.reworded and args.reworded.from ~= old.slot then return reply(false) end
local isDamaged = call('HEXISTS', Key.scheduleErrors, id) == 1

local hasStarted = (tonumber(old.startAt) or math.huge) <= now
local sameTiming = old.period == fields.period and (old.startAt == fields.startAt or args.startsNow and hasStarted)
local staysEnded = old.endedAt and sameTiming and old.digest == fields.digest
local isNew = not old.revision or (old.endedAt and not staysEnded)
local schedule = { label = fields.label, declared = args.declared, paused = not isNew and old.paused }
-- A "now" from a clock that is ahead must not make it look to the next replica as if it had yet to start.
if sameTiming and hasStarted and (tonumber(fields.startAt) or 0) > now then fields.startAt = old.startAt end

if isNew then
  call('DEL', key)
  call('HSET', key, 'createdAt', nowText, 'runs', '0', 'skipped', '0')
  -- The runs from before it ended still count for `overlap` and `dequeue`.
  if old.lastTaskId then call('HSET', key, 'lastTaskId', old.lastTaskId) end
end
local values = { 'revision', nextRevision(old) }
for name, value in pairs(fields) do
  values[#values + 1] = name
  values[#values + 1] = value
end
call('HSET', key, unpack(values))
if args.declared then call('HSET', key, 'declared', '1') else call('HDEL', key, 'declared') end
if not fields.sealedWith then call('HDEL', key, 'sealedWith') end
call('HDEL', Key.scheduleErrors, id)
addToList(fields.label)
indexTwin(id, fields.twinDigest)
for _, companion in ipairs(companionsOf(id)) do call('PERSIST', companion) end

if staysEnded then
  call('PERSIST', key)
  moveTo(id, schedule, nil)
  call('HSET', key, 'endedAt', old.endedAt)
elseif isNew or isDamaged or args.reworded or not sameTiming or not call('ZSCORE', Key.schedulesDue, id) then
  local slot = not isNew and sameTiming and tonumber(old.slot) or args.first
  if args.reworded and sameTiming and not isNew then slot = args.reworded.to end
  moveTo(id, schedule, slot and { slot = slot, dueAt = slot, owedUntil = 0 })
  wakeLeaderIfFirst(id)
end
return reply(true)
