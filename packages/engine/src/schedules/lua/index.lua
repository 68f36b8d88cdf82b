#!lua flags=allow-oom
-- Gives schedules their `twinDigest`; args.digests has { id, digest } for each. With the last of them comes args.drift,
-- the drift at which the search for them began. If it is still that, none has been missed.
--@use scripts/base schedules/schedule
for _, entry in ipairs(args.digests) do
  if readSchedule(entry.id, { 'task' }).task then
    call('HSET', Key.schedule .. entry.id, 'twinDigest', entry.digest)
    indexTwin(entry.id, entry.digest)
  end
end
if args.drift == listDrift() then
  local size = call('ZCARD', Key.scheduleList)
  if size > 0 then call('SET', Key.scheduleListSize, integer(size)) else call('DEL', Key.scheduleListSize) end
end
return reply(true)
