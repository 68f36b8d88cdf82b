#!lua flags=allow-oom
-- Asks that args.client be told when the tasks args.ids end, and no longer of the tasks args.done.
-- Returns for each id false if there is no such task, { name, false, 'fan-out' or false } if it has not ended, or
-- { name, state, result, error, failedReason }. The reply ends with the answer that takes it past a megabyte.
--@use scripts/base results/outcomes tasks/state tasks/withdraw
local FINAL = { completed = true, failed = true, cancelled = true, expired = true }
local MAX_WATCHERS_BYTES, BOX_LIFE = 2000, '600000'
local box, isWaiting = Key.resultBox .. args.client, false

local function stopWatching(id)
  if call('HDEL', box, id) == 1 then return end
  local watchers = redis.pcall('HMGET', base .. id, 'd.watchers')[1]
  if not watchers then return end
  watchers = string.gsub(watchers, ' ' .. args.client, '')
  if watchers == '' then call('HDEL', base .. id, 'd.watchers') else call('HSET', base .. id, 'd.watchers', watchers) end
end

local function readEnd(key, name, state)
  return { name, state, unpack(call('HMGET', key, 'returnvalue', 'd.error', 'failedReason')) }
end

local function readRemoved(id)
  local boxed = call('HGET', box, id)
  if boxed then return cmsgpack.unpack(boxed) end
  local kept = call('HMGET', Key.keptOutcome .. id, 'name', 'state')
  if kept[2] then return readEnd(Key.keptOutcome .. id, kept[1], kept[2]) end
  local outcome = findOutcome(id)
  return outcome and { outcome.name, 'completed', outcome.returnvalue } or false
end

local function watch(id)
  local job = base .. id
  local exists, finishedOn, storedWatchers, storedName, isFanOut =
    unpack(redis.pcall('HMGET', job, 'timestamp', 'finishedOn', 'd.watchers', 'name', 'd.fanOut'))
  if not exists then return readRemoved(id) end
  local name, state = storedName or '', finishedOn and stateOf(id)
  if FINAL[state] then return readEnd(job, name, state) end

  -- An empty field keeps the box in being.
  if not isWaiting then call('HSETNX', box, '', '') end
  isWaiting = true
  local watchers = storedWatchers or ''
  -- Past the limit, a watcher makes do with reading again.
  if #watchers < MAX_WATCHERS_BYTES and not string.find(watchers, args.client, 1, true) then
    call('HSET', job, 'd.watchers', watchers .. ' ' .. args.client)
    call('SADD', Key.noted, id)
  end
  if (tonumber(call('ZSCORE', Key.expiring, id)) or math.huge) <= now then expireTask(id) end
  return { name, false, isFanOut and 'fan-out' }
end

for _, id in ipairs(args.done) do stopWatching(id) end
local answers, bytes = {}, 0
for index, id in ipairs(args.ids) do
  if bytes >= Shared.MAX_CALL_BYTES then break end
  answers[index] = watch(id)
  for _, text in ipairs(answers[index] or {}) do bytes = bytes + #(text or '') end
end
call('PEXPIRE', box, BOX_LIFE)
return reply(answers)
