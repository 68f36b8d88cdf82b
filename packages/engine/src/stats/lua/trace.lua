--@provides traceBacklog
-- Works out the backlog of steps in which nobody looked, from since when a sample of the waiting tasks has waited.
-- With no worker alive no task leaves, so those that wait now are all that waited then.
--@use scripts/base queues/delay-score queues/ready-time
local SAMPLE_SIZE = 50

local function waitingSince(id)
  local enqueuedAt, due, readyAgainAt, bounces, startedAt, json =
    unpack(redis.pcall('HMGET', base .. id, 'timestamp', 'd.due', 'd.readyAt', 'd.bounces', 'processedOn', 'opts'))
  if not enqueuedAt then return now end
  -- A stock client's job has its delay only in its options.
  due = due or (tonumber(enqueuedAt) or now) + (tonumber((decodeJson(json) or {}).delay) or 0)
  local since = readySince(enqueuedAt, due, readyAgainAt, bounces)
  -- Nothing says when a task that was started was put back.
  return (tonumber(startedAt) or -1) >= since and now or since
end

local function inSet(key)
  return function(rank) return waitingSince(call('ZRANGE', key, rank, rank)[1]) end
end

local function inList(key)
  return function(rank) return waitingSince(call('LRANGE', key, rank, rank)[1]) end
end

local function inDelayed(rank)
  return dueOfScore(call('ZRANGE', Key.delayed, rank, rank, 'WITHSCORES')[2])
end

local function inParked(rank)
  local id = call('ZRANGE', Key.parked, rank, rank)[1]
  return call('ZSCORE', Key.suspended, id) and now or waitingSince(id)
end

-- Each is { since, count = how many tasks it stands for }, oldest first.
local function sampleArrivals()
  local arrivals = {}
  local function sample(size, sinceOf)
    local slices = math.min(size, SAMPLE_SIZE)
    for slice = 1, slices do
      local from, to = math.floor((slice - 1) * size / slices), math.floor(slice * size / slices)
      arrivals[#arrivals + 1] = { since = sinceOf(integer(math.floor((from + to) / 2))), count = to - from }
    end
  end
  sample(call('ZCARD', Key.prioritized), inSet(Key.prioritized))
  sample(call('LLEN', Key.wait), inList(Key.wait))
  sample(call('LLEN', Key.paused), inList(Key.paused))
  sample(call('ZCOUNT', Key.delayed, '-inf', integer(lastScoreAt(now))), inDelayed)
  sample(call('ZCARD', Key.parked), inParked)
  table.sort(arrivals, function(a, b) return a.since < b.since end)
  return arrivals
end

-- Calls visit(tier, at, waiting) for each past step of `tiers` that had a backlog. `most` tasks are waiting now.
local function traceBacklog(tiers, most, visit)
  local arrivals = sampleArrivals()
  if not arrivals[1] then return end
  for _, tier in ipairs(tiers) do
    local first, waiting, next = math.max(arrivals[1].since, now - tier.life), 0, 1
    for at = first - first % tier.step, now - tier.step, tier.step do
      while arrivals[next] and arrivals[next].since < at + tier.step do
        waiting, next = waiting + arrivals[next].count, next + 1
      end
      visit(tier, at, math.min(waiting, most))
    end
  end
end
