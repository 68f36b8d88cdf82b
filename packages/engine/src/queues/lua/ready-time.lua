--@provides readySince
-- When a task that is in line became ready, from its `timestamp`, `d.due`, `d.readyAt` and `d.bounces`.
--@use scripts/base

local function readySince(enqueuedAt, due, readyAgainAt, bounces)
  -- Each bounce off a worker without its handler moves `d.readyAt`, though the task has been ready all along.
  return not bounces and tonumber(readyAgainAt) or math.max(tonumber(enqueuedAt) or now, tonumber(due) or 0)
end
