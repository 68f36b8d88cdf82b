#!lua flags=allow-oom
-- BullMQ 5's repeatable jobs hand their data on from one to the next, where a job scheduler has it in a template.
-- If job args.id is the latest of the repeatable args.repeats, its data becomes the template.
-- args.looksRepeatable says that the key is of the kind that BullMQ 5 makes. A scheduler has `ic` from its start.
--@use scripts/base
local template, due = Key.repeatTemplate .. args.repeats, call('ZSCORE', Key.repeats, args.repeats)
local isLatest = due and args.id == 'repeat:' .. args.repeats .. ':' .. due
if isLatest and (args.looksRepeatable or call('HEXISTS', template, 'ic') == 0) then
  local job = call('HMGET', base .. args.id, 'name', 'data')
  if job[1] then call('HSET', template, 'name', job[1], 'data', job[2] or '{}') end
end
return reply(true)
