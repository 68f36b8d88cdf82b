#!lua flags=no-writes
-- Looks at a few of a shard's ready tasks: those that are next, the newest, and the first of each priority.
-- A small args.depth makes them fewer.
-- Returns { oldest = the longest that one has waited, names = their task names, versions = { task, version } of
-- the workflow runs among them, secrets = { task, fingerprint } of what they need }. It reads their data only with args.mayBeSealed.
--@use scripts/base claim/secrets queues/delay-score queues/ready-time
local PER_END, MAX_PRIORITIES = math.min(25, math.ceil(args.depth / 2)), math.min(100, args.depth)
local oldest, names, named = nil, {}, {}
local versions, versioned, secrets, needed = {}, {}, {}, {}
local LARGEST_READ = 65536

local function noteSecret(name, fingerprint)
  if not fingerprint or needed[fingerprint .. name] then return end
  needed[fingerprint .. name], secrets[#secrets + 1] = true, { task = name, fingerprint = fingerprint }
end

-- What is not read here shows in `d.needs`, once a worker has put the task back.
local function noteSecrets(job, name)
  if call('HSTRLEN', job, 'data') <= LARGEST_READ then noteSecret(name, sealedWith(call('HGET', job, 'data'))) end
  local options = (decodeJson(call('HGET', job, 'opts')) or {}).drover
  noteSecret(name, type(options) == 'table' and sealedWith(options.meta))
end

local function look(id, readyAt)
  local name, enqueuedAt, due, readyAgainAt, bounces, version, needs =
    unpack(redis.pcall('HMGET', base .. id, 'name', 'timestamp', 'd.due', 'd.readyAt', 'd.bounces', 'd.version',
      'd.needs'))
  if not name then return end
  if not named[name] then named[name], names[#names + 1] = true, name end
  noteSecret(name, needs)
  if args.mayBeSealed then noteSecrets(base .. id, name) end
  local pinned = version and version .. ' ' .. name
  if pinned and not versioned[pinned] then
    versioned[pinned], versions[#versions + 1] = true, { task = name, version = tonumber(version) }
  end
  readyAt = readyAt or readySince(enqueuedAt, due, readyAgainAt, bounces)
  oldest = math.max(oldest or 0, now - readyAt)
end

local function lookAtAll(ids)
  for _, id in ipairs(ids) do look(id) end
end

for _, range in ipairs({ { 0, PER_END - 1 }, { -PER_END, -1 } }) do
  lookAtAll(call('ZRANGE', Key.prioritized, unpack(range)))
  lookAtAll(call('LRANGE', Key.wait, unpack(range)))
  lookAtAll(call('LRANGE', Key.paused, unpack(range)))
end
lookAtAll(call('ZRANGE', Key.unserved, '(' .. nowText, '+inf', 'BYSCORE', 'LIMIT', 0, PER_END))
for _, limit in ipairs(call('ZRANGE', Key.lines, 0, PER_END - 1)) do
  lookAtAll(call('ZRANGE', Key.line .. limit, 0, PER_END - 1))
end

local from = 0
for _ = 1, MAX_PRIORITIES do
  local head = call('ZRANGE', Key.prioritized, integer(from), '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')
  if not head[1] then break end
  look(head[1])
  from = (math.floor(head[2] / Shared.PRIORITY_SPAN) + 1) * Shared.PRIORITY_SPAN
end

local due = call('ZRANGE', Key.delayed, 0, integer(lastScoreAt(now)), 'BYSCORE', 'LIMIT', 0, PER_END, 'WITHSCORES')
for at = 1, #due, 2 do look(due[at], dueOfScore(due[at + 1])) end

return reply({ oldest = oldest, names = names, versions = versions, secrets = secrets })
