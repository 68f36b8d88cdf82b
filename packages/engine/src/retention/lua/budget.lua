--@provides defaultBudget
-- The bytes that a shard's completed tasks and their outcomes may take when nobody has said.
--@use scripts/memory

-- A quarter of the room that everything else leaves below three quarters of maxmemory, so that many queues stay below that
-- together. The floor is for a Redis that waiting tasks have filled.
-- `held` is what they take now. Also returns whether Redis is short of room, and whether they took too little to ask.
local function defaultBudget(held, shards)
  local most = 256 * 1024 * 1024 / shards
  if held * shards <= 256 * 1024 then return most, false, true end
  local limit, used = readMemory()
  if limit == 0 then return most, false end
  local room = limit * 3 / 4 - used + held
  return math.min(most, math.max(room / 4, limit / 128) / shards), room < 0
end
