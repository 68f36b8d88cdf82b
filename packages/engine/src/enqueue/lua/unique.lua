--@provides timedField freeTimedKey noteUnstarted
-- Unique keys. A key here is the task's name, a newline, and the user's key.
--
-- The hash `unique` has the holders of keys that last until their task ends. A key with `for` is a string that expires.
-- Its task has a field in the hash too, a newline, its id and the key, which every Drover deletes when it ends the task.
-- So a field that outlives its task tells that a stock client removed it.
--@use scripts/base

local function timedField(id, key)
  return '\n' .. id .. key
end

-- For a task that will never start. `field` is its `links.unique`.
local function freeTimedKey(id, field)
  local prefix = timedField(id, '')
  local timed = string.sub(field, 1, #prefix) == prefix and Key.timedUnique .. string.sub(field, #prefix + 1)
  if timed and call('GET', timed) == id then call('DEL', timed) end
end

-- Version 0.1 leaves a task with `for` only empty links, which do not name its key.
-- So the key is freed when it is next asked for.
local function noteUnstarted(id)
  call('SET', Key.unstarted .. id, '', 'EX', '2678400')
end
