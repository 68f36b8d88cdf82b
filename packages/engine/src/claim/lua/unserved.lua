--@provides kindOf noteUnserved
-- Tasks that rest because a worker lacked their code. `roused` says for each kind up to which due time none rests, so
-- that workers with the same code do not each look through the same tasks.
--@use scripts/base

-- What a worker must have to run a task. Only a workflow run that has begun has a version.
local function kindOf(name, version)
  return (version or '') .. ' ' .. (name or '')
end

local function noteUnserved(id, due)
  call('ZADD', Key.roused, 'XX', 'LT', integer(due - 1), kindOf(unpack(call('HMGET', base .. id, 'name', 'd.version'))))
end
