-- Adds jobs that have no parent and no deduplication, as BullMQ's three add scripts would, one after another.
--
-- args.jobs   flat: id ('' to number it), name, data, options (JSON), timestamp, delay, priority, lifo
-- Returns their ids, as JSON.
--@use ready
--@use delayed
local FIELDS = 8
local jobs, ids = args.jobs, {}

local function store(id, name, data, options, timestamp, delay, priority, lifo)
  call('HSET', base .. id, 'name', name, 'data', data, 'opts', options, 'timestamp', integer(timestamp),
    'delay', integer(delay), 'priority', integer(priority))
  emit('added', 'jobId', id, 'name', name)
  if delay > 0 then
    pushDelayed(id, timestamp + delay)
  elseif lifo and priority == 0 then
    call('RPUSH', waitKey, id)
    announceReady(id)
  else
    pushReady(id, priority)
  end
end

-- Every job takes a number, also one that brings its own id.
local count = #jobs / FIELDS
local numberedBefore = call('INCRBY', base .. 'id', integer(count)) - count

for position = 1, count do
  local at = (position - 1) * FIELDS + 1
  local ownId = jobs[at] ~= '' and jobs[at]
  ids[position] = ownId or integer(numberedBefore + position)
  if ownId and call('EXISTS', base .. ownId) == 1 then
    emit('duplicated', 'jobId', ownId)
  else
    store(ids[position], unpack(jobs, at + 1, at + FIELDS - 1))
  end
end

reply()
return cjson.encode(ids)
