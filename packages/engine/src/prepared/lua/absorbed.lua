--@provides noteAbsorbed tendAbsorbed
-- Keeps `stand-in:<id>` of a prepared id for as long as the task that absorbed it lives. The sorted set `absorbed` says
-- when to look at each. A member is the id, and after it the task's name if the task may move to another shard.
--@use scripts/base tasks/is-known
local LOOK_EVERY, STAND_IN_LIFE, LIFE_AFTER_MOVE = 600000, '2592000000', 1209600000
-- One task can absorb any number. While a shard has more than this, an id is dropped when its turn comes.
local MAX_ABSORBED = 100000

local function lookLater(member)
  call('ZADD', Key.absorbed, integer(now + LOOK_EVERY), member)
  call('PEXPIRE', Key.absorbed, STAND_IN_LIFE)
end

local function noteAbsorbed(id, standIn, movableName)
  call('SET', Key.standIn .. id, standIn, 'PX', STAND_IN_LIFE)
  lookLater(id .. (movableName or ''))
end

-- Returns whether there may be more to do.
local function tendAbsorbed(most)
  local members = call('ZRANGE', Key.absorbed, '-inf', nowText, 'BYSCORE', 'LIMIT', '0', integer(most))
  local excess = members[1] and call('ZCARD', Key.absorbed) - MAX_ABSORBED
  for position, member in ipairs(members) do
    local key, name = Key.standIn .. string.sub(member, 1, Shared.ID_LENGTH), string.sub(member, Shared.ID_LENGTH + 1)
    local task = position > excess and call('GET', key)
    if task and isKnown(task) then
      call('PEXPIRE', key, STAND_IN_LIFE)
      lookLater(member)
    elseif task and name ~= '' and call('HEXISTS', Key.settings, 'keyed:' .. name) == 1 then
      -- This shard cannot see whether a task lives on in another.
      if call('PTTL', key) > LIFE_AFTER_MOVE then call('PEXPIRE', key, integer(LIFE_AFTER_MOVE)) end
      lookLater(member)
    else
      call('ZREM', Key.absorbed, member)
      call('DEL', key)
    end
  end
  return #members == most
end
