--@provides kindOf kindOfTask noteUnserved
-- Tasks that rest because a worker lacked their code or secret. `roused` says for each kind up to which due time none rests, so
-- that workers with the same code do not each look through the same tasks.
--@use scripts/base

-- What a worker must have to run a task. Only a workflow run that has begun has a version, and `needs` is a secret.
local function kindOf(name, version, needs)
  return (version or '') .. (needs and '/' .. needs or '') .. ' ' .. (name or '')
end

local function kindOfTask(id)
  return kindOf(unpack(redis.pcall('HMGET', base .. id, 'name', 'd.version', 'd.needs')))
end

local function noteUnserved(id, due)
  call('ZADD', Key.roused, 'XX', 'LT', integer(due - 1), kindOfTask(id))
end
