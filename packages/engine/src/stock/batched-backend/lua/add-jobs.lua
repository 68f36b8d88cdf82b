-- Adds jobs that have no parent and no deduplication, as BullMQ's three add scripts would, one after another.
--
-- args.jobs   { id ('' to number it), name, data, options (JSON), timestamp, delay, priority, lifo } each
-- Returns their ids, as JSON.
--@use scripts/base queues/delayed queues/queue queues/ready
local jobs, ids = args.jobs, {}

local function store(id, name, data, options, timestamp, delay, priority, lifo)
  call('HSET', base .. id, 'name', name, 'data', data, 'opts', options, 'timestamp', integer(timestamp),
    'delay', delay == 0 and '0' or integer(delay), 'priority', priority == 0 and '0' or integer(priority))
  emit('added', 'jobId', id, 'name', name)
  if delay > 0 then
    pushDelayed(id, timestamp + delay)
  elseif lifo and priority == 0 then
    call('RPUSH', Key.wait, id)
    announceReady(id)
  else
    pushReady(id, priority)
  end
end

-- Every job takes a number, also one that brings its own id.
local numberedBefore = call('INCRBY', Key.jobCounter, integer(#jobs)) - #jobs

for position, job in ipairs(jobs) do
  local ownId = job[1] ~= '' and job[1]
  ids[position] = ownId or integer(numberedBefore + position)
  if ownId and call('EXISTS', base .. ownId) == 1 then
    emit('duplicated', 'jobId', ownId)
  else
    store(ids[position], unpack(job, 2))
  end
end

reply()
return cjson.encode(ids)
