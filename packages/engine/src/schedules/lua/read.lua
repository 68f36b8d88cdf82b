#!lua flags=no-writes
-- Reads the fields args.fields of the schedules args.ids, or of args.count schedules after the label args.after,
-- among those whose label starts with args.prefix.
-- Returns { now, schedules }. Each has its id, its fields and its `error`; one that does not exist is left out.
-- A page ends with the input that takes it past a megabyte. `last` is its last label, if there may be more.
--@use scripts/base schedules/schedule
local labels = args.ids or labelsAfter(args.after, args.count, args.prefix)
local schedules, bytes = {}, 0
for _, label in ipairs(labels) do
  local id = idOfLabel(label)
  local schedule = readSchedule(id, args.fields)
  local hasDueTime = call('ZSCORE', Key.schedulesDue, id)
  if next(schedule) or hasDueTime then
    -- No leader will ever come across this damage, so a reader has to.
    local isLost = not hasDueTime and not readSchedule(id, { 'endedAt' }).endedAt
    schedule.id, schedule.error = id, isLost and 'Its due time is lost.' or call('HGET', Key.scheduleErrors, id) or nil
    schedules[#schedules + 1] = schedule
  end
  bytes = bytes + #(schedule.data or '')
  if bytes >= Shared.MAX_CALL_BYTES and not args.ids then
    return reply({ now = now, schedules = schedules, last = label })
  end
end
return reply({ now = now, schedules = schedules, last = #labels == tonumber(args.count) and labels[#labels] or nil })
