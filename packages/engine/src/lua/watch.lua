#!lua flags=allow-oom
-- Asks that args.client be told when the tasks args.ids end. Returns for each false if there is no such task, true if it
-- has not ended, or { state, result, error, failedReason }.
--@use state
--@use withdraw
local FINAL = { completed = true, failed = true, cancelled = true, expired = true }
local MAX_WATCHERS_BYTES = 2000

local function watch(id)
  local job, state = base .. id, nil
  local fields = redis.pcall('HMGET', job, 'timestamp', 'finishedOn', 'd.watchers')
  if not fields[1] then
    job = own .. 'outcome:' .. id
    state = call('HGET', job, 'state')
    if not state then return false end
  elseif fields[2] then
    state = stateOf(id)
  end
  if FINAL[state] then return { state, unpack(call('HMGET', job, 'returnvalue', 'd.error', 'failedReason')) } end

  local watchers = fields[3] or ''
  -- Past the limit, a watcher makes do with reading again.
  if #watchers < MAX_WATCHERS_BYTES and not string.find(watchers, args.client, 1, true) then
    call('HSET', job, 'd.watchers', watchers .. ' ' .. args.client)
    call('SADD', own .. 'noted', id)
  end
  if (tonumber(call('ZSCORE', own .. 'expiring', id)) or math.huge) <= now then expireTask(id) end
  return true
end

local answers = {}
for index, id in ipairs(args.ids) do answers[index] = watch(id) end
return reply(answers)
