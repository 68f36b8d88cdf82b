--@provides call base own afterArgs args queueTag isAdopted integer now nowText callMany decodeJson lowestScore flushers reply
-- What every script starts from: its two key prefixes, its arguments, the clock, and the way to reply.
--
-- KEYS[1] is BullMQ's prefix for the shard and KEYS[2] is Drover's own. Neither exists as a key, so a cluster refuses
-- the whole script while its slot migrates, instead of failing it halfway at the first key that has moved.
local call = redis.call
local base, own = KEYS[1], KEYS[2]
-- More values may follow `args`, from the offset `afterArgs`.
local afterArgs, args = cmsgpack.unpack_one(ARGV[1])
local queueTag, isAdopted = ARGV[2], ARGV[3] ~= nil

-- Lua's own conversion rounds to 14 digits.
local function integer(number)
  return string.format('%d', number)
end

-- Only batchedBackend passes a time: BullMQ runs on its clients' clocks.
local now, nowText = args.now, nil
if now then
  nowText = string.format('%d', now)
else
  local time = call('TIME')
  local micros = time[2]
  nowText = time[1] .. string.sub(#micros == 6 and micros or '00000' .. micros, -6, -4)
  now = nowText + 0
end

-- A variadic command for any number of values; unpack() is limited by Lua's stack. `key` may be nil.
local function callMany(command, key, values)
  for first = 1, #values, 4000 do
    local last = math.min(first + 3999, #values)
    if key then call(command, key, unpack(values, first, last)) else call(command, unpack(values, first, last)) end
  end
end

-- A damaged field must not fail the batch that it is in.
local function decodeJson(text)
  if not text then return nil end
  local ok, value = pcall(cjson.decode, text)
  return ok and type(value) == 'table' and value or nil
end

local function lowestScore(key)
  return tonumber(call('ZRANGE', key, '0', '0', 'WITHSCORES')[2])
end

-- Libraries buffer their writes and add a function here. A library is flushed before those that it uses.
local flushers = {}

-- Every script ends with `return reply(…)`.
local function reply(value)
  for index = #flushers, 1, -1 do flushers[index]() end
  return cmsgpack.pack(value)
end
