-- Goes around one of Drover's scripts, and plants faults in what passes in and out of it: its arguments, its commands
-- and its reply. `key` is a Lua pattern, and a function named `change` returns the value to use.
local fault, bitten = nil, {}
local given, arguments = cmsgpack.unpack(ARGV[1]), { unpack(ARGV) }
local changeOfReply = function(reply) return reply end

-- `via` is redis.call or redis.pcall, whichever the script chose. As a `local function`, the engine would move it to its
-- first use, which may be inside the script.
local send = function(via, command) return via(unpack(command)) end

-- Notes that a fault has bitten, if it has changed anything.
local function altered(by, sound, faulty)
  if faulty ~= sound then bitten[by] = true end
  return faulty
end

-- `handle` gets the command, a function that sends it, and one to call with each value and its replacement.
local function intercept(names, handle)
  local by, inner = fault, send
  send = function(via, command)
    if not names[command[1]] then return inner(via, command) end
    return handle(command, function() return inner(via, command) end, function(...) return altered(by, ...) end)
  end
end

local function editPacked(by, packed, edit)
  local value = cmsgpack.unpack(packed)
  local sound = cmsgpack.pack(value)
  edit(value)
  return altered(by, sound, cmsgpack.pack(value))
end

local function editArguments(edit)
  arguments[1] = editPacked(fault, arguments[1], edit)
end

-- For a script that takes values in a row after its `args`, which are the first of them.
local function editValues(edit)
  local values = { cmsgpack.unpack(arguments[1]) }
  local sound = cmsgpack.pack(unpack(values))
  edit(values)
  arguments[1] = altered(fault, sound, cmsgpack.pack(unpack(values)))
end

local function editReply(edit)
  local by, inner = fault, changeOfReply
  changeOfReply = function(reply) return type(reply) == 'string' and editPacked(by, inner(reply), edit) or reply end
end

-- The command is not sent. What `substitute` returns is its answer.
local function replaceCommand(name, key, substitute)
  intercept({ [name] = true }, function(command, sendIt, alter)
    if not command[2]:find(key) then return sendIt() end
    alter(command, nil)
    return substitute(unpack(command, 2))
  end)
end

local function alwaysAnswer(name, key, answer)
  intercept({ [name] = true }, function(command, sendIt, alter)
    return command[2]:find(key) and alter(sendIt(), answer) or sendIt()
  end)
end

-- For the strings that exist. `change` also gets the whole key.
local function misread(key, change)
  intercept({ GET = true, MGET = true }, function(command, sendIt, alter)
    local values = command[1] == 'GET' and { sendIt() } or sendIt()
    for index, value in ipairs(values) do
      if value and command[index + 1]:find(key) then values[index] = alter(value, change(value, command[index + 1])) end
    end
    if command[1] == 'GET' then return values[1] end
    return values
  end)
end

local function hideField(field)
  intercept({ HGET = true, HMGET = true }, function(command, sendIt, alter)
    local values = command[1] == 'HGET' and { sendIt() } or sendIt()
    for index, value in ipairs(values) do
      if command[index + 2] == field then values[index] = alter(value, false) end
    end
    if command[1] == 'HGET' then return values[1] end
    return values
  end)
end

local function loseField(field)
  intercept({ HSET = true }, function(command, sendIt, alter)
    local answer = sendIt()
    for at = 3, #command, 2 do
      if command[at] == field then alter(redis.call('HDEL', command[2], field), 0) end
    end
    return answer
  end)
end

local function changeScores(key, change)
  intercept({ ZADD = true }, function(command, sendIt, alter)
    for at = 3, command[2]:find(key) and #command or 0, 2 do
      local score = tonumber(command[at])
      command[at] = string.format('%d', alter(score, change(score)))
    end
    return sendIt()
  end)
end

-- For use in editArguments and editReply.
local function replaceText(values, text, replacement)
  for at, value in pairs(values) do
    if type(value) == 'table' then replaceText(value, text, replacement) end
    if type(value) == 'string' then values[at] = value:gsub(text, replacement) end
  end
end

local valuesAfter

local function noteValuesAfter(values)
  for at, value in pairs(values) do
    if type(value) == 'table' then noteValuesAfter(value) end
    if type(at) == 'number' and type(value) == 'string' then valuesAfter[value] = valuesAfter[value] or values[at + 1] end
  end
end

-- The caller's token for a lock. Wherever the arguments have one, it follows the id.
local function callersToken(lockKey)
  if not valuesAfter then
    valuesAfter = {}
    noteValuesAfter(given)
  end
  return valuesAfter[lockKey:sub(#KEYS[1] + 1, -#':lock' - 1)]
end

--@plants

local hasRun, reply = pcall(function(redis, ARGV)
--@script
end, setmetatable({
  call = function(...) return send(redis.call, { ... }) end,
  pcall = function(...) return send(redis.pcall, { ... }) end,
}, { __index = redis }), arguments)
if hasRun then reply = changeOfReply(reply) end

-- The record is in a database of its own, where no check of the keys meets it. A read-only script leaves none.
redis.call('SELECT', '15')
for by in pairs(bitten) do redis.pcall('SADD', 'bitten', by) end
if not hasRun then redis.pcall('SADD', 'errors', tostring(reply)) end
-- Other scripts may follow in the same call.
redis.call('SELECT', '0')
if hasRun then return reply end
return redis.error_reply(tostring(reply))
