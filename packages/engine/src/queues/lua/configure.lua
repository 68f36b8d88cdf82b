#!lua flags=allow-oom
-- Stores a shard's settings, and writes those in effect to BullMQ's `meta`. An operator's value outranks the code's.
--
-- args.code        replaces what the code declares; args.defaults applies where neither says anything
-- args.noEvents    whether the code turns BullMQ's events off; nil leaves that as it is
-- args.operator    changes the operator's values one by one; the names in args.clear are given back to the code
-- args.inherited   the operator's values for a shard that has no settings yet
-- args.onFailure   { task = JSON, or false for none }
-- args.limited     { task = the name of its shared limit, or false for none }
-- args.keyGroups   { group = JSON }; and args.keyed and args.workflow are { task = boolean }
-- args.shard, shards  this shard takes its part of each queue-wide number
-- Returns { code, operator }.
--@use scripts/base fleet/notify limits/keys limits/limiter queues/queue
local stored = call('HMGET', Key.settings, 'code', 'operator')
local code, operator = decodeJson(stored[1]) or {}, decodeJson(stored[2]) or args.inherited or {}
local hadConcurrency, hadRateLimit = code.concurrency or operator.concurrency, code.rateLimit or operator.rateLimit

code = args.code or code
for name, value in pairs(args.operator or {}) do operator[name] = value end
for _, name in ipairs(args.clear or {}) do operator[name] = nil end
call('HSET', Key.settings, 'code', cjson.encode(code), 'operator', cjson.encode(operator))

-- An operator's `false` lifts a limit that the code sets.
local function setting(name)
  if operator[name] ~= nil then return operator[name] end
  return code[name] or args.defaults[name]
end

-- At least one, or a shard's tasks would never run.
local function share(total)
  local part = math.floor(total / args.shards) + (args.shard < total % args.shards and 1 or 0)
  return integer(total > 0 and math.max(part, 1) or 0)
end

-- A limit that a stock client set is left alone unless Drover has one of its own.
local concurrency, rateLimit = setting('concurrency'), setting('rateLimit')
if concurrency then
  call('HSET', Key.meta, 'concurrency', share(concurrency))
elseif hadConcurrency then
  call('HDEL', Key.meta, 'concurrency')
end
if rateLimit then
  queue.rateMax, queue.rateWindow = share(rateLimit.max), rateLimit.per
  call('HSET', Key.meta, 'max', queue.rateMax, 'duration', integer(rateLimit.per))
  refitLimiter(queueLimiter())
elseif hadRateLimit then
  call('HDEL', Key.meta, 'max', 'duration')
end

local completed, failed = setting('keepCompleted'), setting('keepFailed')
call('HSET', Key.meta, 'drover.keepCompleted', share(completed.count), 'drover.keepCompletedFor', integer(completed.age),
  'drover.keepFailed', share(failed.count), 'drover.keepFailedFor', integer(failed.age),
  'drover.onOrphan', setting('onOrphan'))
call('HSETNX', Key.meta, 'opts.maxLenEvents', Text.MAX_EVENTS)
if concurrency or rateLimit or setting('onOrphan') == 'fail' then recallPrefetched() end
if args.noEvents then
  call('HSET', Key.meta, 'drover.noEvents', '1')
elseif args.noEvents == false then
  call('HDEL', Key.meta, 'drover.noEvents')
end

-- See retention/keep.
local function writePolicy(set, name)
  local keep, isDefault = setting(name), not (operator[name] or code[name])
  local policy = keep.bytes and '{"bytes":' .. share(keep.bytes) .. '}'
    or isDefault and (set == 'completed' or isAdopted) and '{"isDefault":true,"shards":' .. integer(args.shards) .. '}'
  if policy ~= call('HGET', Key.kept, 'policy:' .. set) then
    call('HDEL', Key.kept, 'policy:' .. set, 'count:' .. set, 'book:' .. set)
    call('UNLINK', Key.sizes .. set, Key.ours .. set)
  end
  if policy then call('HSET', Key.kept, 'policy:' .. set, policy, 'count:' .. set, share(keep.count)) end
end
writePolicy('completed', 'keepCompleted')
writePolicy('failed', 'keepFailed')

for task, limit in pairs(args.limited or {}) do
  if limit then call('HSET', Key.settings, 'limited:' .. task, limit) else call('HDEL', Key.settings, 'limited:' .. task) end
end
for task, json in pairs(args.onFailure or {}) do
  if json then
    call('HSET', Key.settings, 'onFailure:' .. task, json)
  else
    call('HDEL', Key.settings, 'onFailure:' .. task)
  end
end
for _, trait in ipairs({ 'keyed', 'workflow' }) do
  for task, hasIt in pairs(args[trait] or {}) do
    if hasIt then
      call('HSET', Key.settings, trait .. ':' .. task, '1')
    else
      call('HDEL', Key.settings, trait .. ':' .. task)
    end
  end
end

local changedGroups = {}
for group, json in pairs(args.keyGroups or {}) do
  if call('HGET', Key.keyGroups, group) ~= json then changedGroups[group] = true end
  call('HSET', Key.keyGroups, group, json)
end
-- A key's rest was worked out from the old rate limit, so the longest rests end. The gate sets another if it is called for.
for _, key in ipairs(next(changedGroups) and call('ZRANGE', Key.keyTimers, '-10000', '-1') or {}) do
  if changedGroups[groupOf(key)] then restKey(key, now) end
end

-- A limit may have been raised.
if call('EXISTS', Key.prioritized, Key.wait) > 0 then wakeWorker() end
return reply({ code = cjson.encode(code), operator = cjson.encode(operator) })
