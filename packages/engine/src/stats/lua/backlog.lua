--@provides lookAtBacklog noteBacklog
-- Keeps the most tasks that were seen waiting in a shard in each step. So it does not matter how many nodes look.
--@use scripts/base queues/counts stats/pages stats/trace

-- The key, the field and the page's start.
local function placeOf(tier, time)
  local start = time - time % tier.span
  return backlogKey(tier, start), integer(math.floor((time - start) / tier.step)), start
end

local function notedAt(tier, time)
  local key, field = placeOf(tier, time)
  return tonumber(call('HGET', key, field))
end

-- Calls visit(tier, time, waiting) for the present, and for the past too if nobody has noted a backlog lately.
local function lookAtBacklog(tiers, visit)
  if call('EXISTS', Key.prioritized, Key.wait, Key.paused, Key.delayed, Key.parked) == 0 then return end
  local waiting, minutes = countStates().waiting, TIERS[1]
  if waiting == 0 then return end
  if not (notedAt(minutes, now) or notedAt(minutes, now - minutes.step)) then traceBacklog(tiers, waiting, visit) end
  for _, tier in ipairs(tiers) do visit(tier, now, waiting) end
end

local function noteBacklog()
  lookAtBacklog(TIERS, function(tier, time, waiting)
    if waiting <= (notedAt(tier, time) or 0) then return end
    local key, field, start = placeOf(tier, time)
    call('HSET', key, field, integer(waiting))
    expirePage(key, tier, start)
  end)
end
