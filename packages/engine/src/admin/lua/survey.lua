#!lua flags=no-writes
-- Returns a ShardSurvey: what waits in a shard, and the room that its limits have. The work is a small multiple of
-- args.depth, however many tasks and keys there are.
--@use scripts/base admin/obstacles queues/delay-score
local survey = readShardRoom(args.depth)
survey.kinds, survey.lines, survey.keys = {}, {}, {}

local known = {}
local function count(id, weight)
  local kind = readKind(id)
  if not kind then return end
  local label = table.concat({ kind.version or '', kind.fingerprint or '', kind.task }, ' ')
  if not known[label] then known[label], survey.kinds[#survey.kinds + 1], kind.count = kind, kind, 0 end
  known[label].count = known[label].count + weight
end

visitEvenly('ZRANGE', Key.prioritized, call('ZCARD', Key.prioritized), args.depth, count)
-- Tasks that are due join their keys' lines only when a worker with a free slot comes.
local dueByKey = {}
visitEvenly('ZRANGE', Key.delayed, call('ZCOUNT', Key.delayed, '-inf', integer(lastScoreAt(now))), args.depth, function(id, weight)
  local key = keyAwaiting(id)
  if not key then return count(id, weight) end
  dueByKey[key] = dueByKey[key] or { id = id, weight = weight, seen = 0 }
  dueByKey[key].seen = dueByKey[key].seen + 1
end)
for _, list in ipairs({ Key.wait, Key.paused }) do visitEvenly('LRANGE', list, call('LLEN', list), args.depth, count) end
local unserved = call('ZCOUNT', Key.unserved, '(' .. nowText, '+inf')
local resting = call('ZRANGE', Key.unserved, '(' .. nowText, '+inf', 'BYSCORE', 'LIMIT', 0, args.depth)
for _, id in ipairs(resting) do count(id, unserved / #resting) end

for index, limit in ipairs(call('ZRANGE', Key.lines, 0, args.depth - 1)) do
  survey.lines[index] = { limit = limit, count = call('ZCARD', Key.line .. limit) }
end

-- The largest keys, those that rest or are held, and those that an operator has changed.
local perSource, names, isNamed = math.max(5, math.floor(args.depth / 10)), {}, {}
local largest = call('ZRANGE', Key.busyKeys, 0, perSource - 1, 'REV')
if largest[1] then
  local timed, changed = call('ZRANGE', Key.keyTimers, 0, perSource - 1), call('HRANDFIELD', Key.keyOverrides, perSource)
  for _, source in ipairs({ largest, timed, changed }) do
    for _, key in ipairs(source) do
      if not isNamed[key] and call('ZSCORE', Key.busyKeys, key) then isNamed[key], names[#names + 1] = true, key end
    end
  end
end
for key, due in pairs(dueByKey) do
  -- A key that a sample met only once stands for many keys, and not for many tasks of its own.
  if due.seen == 1 and due.weight > 1 then
    count(due.id, due.weight)
    dueByKey[key] = nil
  elseif not isNamed[key] then
    names[#names + 1] = key
  end
end
for index, key in ipairs(names) do
  local load, due = readKeyLoad(key, math.max(2, math.floor(args.depth / #names))), dueByKey[key]
  if due then load.held, load.kind = load.held + math.floor(due.seen * due.weight + 0.5), load.kind or readKind(due.id) end
  survey.keys[index] = load
end

return reply(survey)
