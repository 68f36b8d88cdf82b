--@provides writeJob
-- A new task's hash.
--@use scripts/base

-- Empty data and options are left out, which every BullMQ client reads as `{}`, and saves their memory.
local function writeJob(id, name, data, options, priority, delay, ...)
  local job = base .. id
  if options == '{}' and data ~= '' then
    call('HSET', job, 'name', name, 'data', data, 'timestamp', nowText, 'delay', delay, 'priority', priority, ...)
  else
    call('HSET', job, 'name', name, 'timestamp', nowText, 'delay', delay, 'priority', priority, ...)
    if data ~= '' then
      call('HSET', job, 'data', data, 'opts', options)
    elseif options ~= '{}' then
      call('HSET', job, 'opts', options)
    end
  end
end
