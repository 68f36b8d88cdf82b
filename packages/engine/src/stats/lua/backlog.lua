--@provides noteBacklog
-- Keeps the most tasks that were seen waiting in a shard in each step. So it does not matter how many nodes look.
--@use scripts/base queues/counts stats/pages

local function noteBacklog()
  if call('EXISTS', Key.prioritized, Key.wait, Key.paused, Key.delayed, Key.parked) == 0 then return end
  local waiting = countStates().waiting
  for _, tier in ipairs(TIERS) do
    local start = now - now % tier.span
    local key, place = backlogKey(tier, start), integer(math.floor((now - start) / tier.step))
    if waiting <= (tonumber(call('HGET', key, place)) or 0) then return end
    call('HSET', key, place, integer(waiting))
    expirePage(key, tier, start)
  end
end
