#!lua flags=no-writes
-- Where the waiting task args.id stands. Returns false if it waits no longer, or else { shard = a ShardRoom, kind, key,
-- among, ahead, isFarther }, as in a TaskPlace.
--@use scripts/base admin/obstacles claim/secrets queues/delay-score queues/queue shared-limits/line tasks/state
local DEPTH, LONGEST_SCAN, LARGEST_READ = 1000, 10000, 65536
local id, job = args.id, base .. args.id
local kind = readKind(id)
if not kind or stateOf(id) ~= 'waiting' then return reply(false) end

local links, options, stay = unpack(call('HMGET', job, 'd.links', 'opts', 'd.line'))
local ours, key = (decodeJson(options) or {}).drover, (decodeJson(links) or {}).key
kind.fingerprint = kind.fingerprint or call('HSTRLEN', job, 'data') <= LARGEST_READ and sealedWith(call('HGET', job, 'data'))
  or type(ours) == 'table' and sealedWith(ours.meta) or nil
local place = { shard = readShardRoom(DEPTH), kind = kind, key = key and readKeyLoad(key, DEPTH), among = 'queue', ahead = 0 }

local function aheadInList()
  for _, list in ipairs({ Key.wait, Key.paused }) do
    local size, index = call('LLEN', list), call('LPOS', list, id, 'RANK', -1, 'MAXLEN', LONGEST_SCAN)
    index = index or call('LPOS', list, id, 'MAXLEN', LONGEST_SCAN)
    if index then return size - 1 - index end
  end
  place.isFarther = call('LLEN', Key.wait) + call('LLEN', Key.paused) > LONGEST_SCAN
  return place.isFarther and LONGEST_SCAN or 0
end

local limit = stay and string.match(stay, ' (.*)')
local inKey, inQueue = key and call('ZRANK', Key.held .. key, id), call('ZRANK', Key.prioritized, id)
local due = tonumber(call('ZSCORE', Key.delayed, id))
if inQueue then
  -- Drover's tasks take turns with the jobs in the list. Another client's job comes after all of those.
  local listed = call('LLEN', Key.wait) + call('LLEN', Key.paused)
  place.ahead = inQueue + (isOurs(id) and math.min(listed, inQueue) or listed)
elseif inKey then
  place.among, place.ahead = 'key', inKey + place.key.ready
elseif limit and isInLine(id, limit) then
  place.among, place.ahead, kind.limit = 'line', call('ZRANK', Key.line .. limit, id) or 0, limit
elseif call('EXISTS', job .. Name.dependencies) == 1 and call('ZSCORE', Key.parked, id) then
  place.among = 'parents'
elseif due and due <= lastScoreAt(now) then
  if keyAwaiting(id) then place.key.held = place.key.held + 1 end
  -- It will join the ready tasks behind those of its priority.
  local nextPriority = readyScore((tonumber(call('HGET', job, 'priority')) or 0) + 1, 0)
  place.ahead = call('ZRANK', Key.delayed, id) + call('ZCOUNT', Key.prioritized, '-inf', '(' .. integer(nextPriority))
elseif not due then
  place.ahead = aheadInList()
end
return reply(place)
