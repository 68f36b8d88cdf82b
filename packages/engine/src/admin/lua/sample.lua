#!lua flags=no-writes
-- Looks at a few of a shard's ready tasks: those that are next, the newest, and the first of each priority.
-- Returns { oldest = the longest that one has waited, names = their task names, versions = { task, version } of
-- the workflow runs among them }.
--@use queues/ready
local PER_END, MAX_PRIORITIES = 25, 100
local oldest, names, named = nil, {}, {}
local versions, versioned = {}, {}

local function look(id, readyAt)
  local fields = redis.pcall('HMGET', base .. id, 'name', 'timestamp', 'd.due', 'd.readyAt', 'd.bounces', 'd.version')
  if not fields[1] then return end
  if not named[fields[1]] then named[fields[1]], names[#names + 1] = true, fields[1] end
  local pinned = fields[6] and fields[6] .. ' ' .. fields[1]
  if pinned and not versioned[pinned] then
    versioned[pinned], versions[#versions + 1] = true, { task = fields[1], version = tonumber(fields[6]) }
  end
  -- Each bounce off a worker without its handler moves `d.readyAt`, though the task has been ready all along.
  readyAt = readyAt or not fields[5] and tonumber(fields[4]) or math.max(tonumber(fields[2]) or now, tonumber(fields[3]) or 0)
  oldest = math.max(oldest or 0, now - readyAt)
end

local function lookAtAll(ids)
  for _, id in ipairs(ids) do look(id) end
end

for _, range in ipairs({ { 0, PER_END - 1 }, { -PER_END, -1 } }) do
  lookAtAll(call('ZRANGE', prioritizedKey, unpack(range)))
  lookAtAll(call('LRANGE', waitKey, unpack(range)))
  lookAtAll(call('LRANGE', pausedKey, unpack(range)))
end
lookAtAll(call('ZRANGE', own .. 'unserved', '(' .. nowText, '+inf', 'BYSCORE', 'LIMIT', 0, PER_END))

local from = 0
for _ = 1, MAX_PRIORITIES do
  local head = call('ZRANGE', prioritizedKey, integer(from), '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')
  if not head[1] then break end
  look(head[1])
  from = (math.floor(head[2] / PRIORITY_SPAN) + 1) * PRIORITY_SPAN
end

local due = call('ZRANGE', base .. 'delayed', 0, integer(now * 4096 + 4095), 'BYSCORE', 'LIMIT', 0, PER_END, 'WITHSCORES')
for at = 1, #due, 2 do look(due[at], math.floor(due[at + 1] / 4096)) end

return reply({ oldest = oldest, names = names, versions = versions })
