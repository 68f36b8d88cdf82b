-- Runs several scripts in one call, each with its own KEYS and ARGV. errands.ts adds the flags, and the scripts' texts.
--
-- ARGV has, for each errand: its script's place in `scripts`, how many KEYS it has, how many values, and the values.
-- Returns { reply } for each errand that ran, or {} if it raised an error. After much work it leaves the rest unanswered.
local MOST_WORDS = 20000

-- Redis's clock can stand still during a script, so work is measured in the words of its commands.
local given, words = redis, 0
local function counted(send)
  return function(...)
    words = words + select('#', ...)
    return send(...)
  end
end
local redis = setmetatable({ call = counted(given.call), pcall = counted(given.pcall) }, { __index = given })

local scripts = {
  --@scripts
}

local replies, at, firstKey = {}, 1, 1
while ARGV[at] and words < MOST_WORDS do
  local keys, values = tonumber(ARGV[at + 1]), tonumber(ARGV[at + 2])
  local ok, answer = pcall(scripts[tonumber(ARGV[at])],
    { unpack(KEYS, firstKey, firstKey + keys - 1) }, { unpack(ARGV, at + 3, at + 2 + values) })
  replies[#replies + 1] = ok and { answer } or {}
  at, firstKey = at + 3 + values, firstKey + keys
end
return replies
