#!lua flags=no-writes
-- Reads the schedules that have no `twinDigest`, among args.count after the label args.after, up to about args.bytes.
-- Returns { schedules, drift (see listDrift), last = the label to go on after }. Only one that can have a twin has `data`.
--@use scripts/base schedules/schedule
local drift, schedules, bytes = listDrift(), {}, 0
-- As many may have been removed as added, so a list that fits one call is always looked through.
if drift == 0 and call('ZCARD', Key.scheduleList) > tonumber(args.count) then return reply({ schedules = {}, drift = 0 }) end

local labels = labelsAfter(args.after, args.count)
for index, label in ipairs(labels) do
  local id = idOfLabel(label)
  local schedule = readSchedule(id, { 'twinDigest', 'name', 'task', 'period' })
  if schedule.task and not schedule.twinDigest then
    schedule.id, schedule.data = id, schedule.name == '' and readSchedule(id, { 'data' }).data or nil
    schedules[#schedules + 1], bytes = schedule, bytes + #(schedule.data or '')
  end
  if bytes >= args.bytes or index == tonumber(args.count) then
    return reply({ schedules = schedules, drift = drift, last = label })
  end
end
return reply({ schedules = schedules, drift = drift })
