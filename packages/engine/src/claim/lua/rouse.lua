#!lua flags=allow-oom
-- One bounded step of a pass that ends the rest of unserved tasks which the caller can run, in the order they are due.
--
-- args.kinds       a list of { name, version, needs }
-- args.most        how many to make ready at most, for the caller to claim at once; absent for all
-- args.isArriving  lifts args.most, unless every one of these kinds has been roused lately
-- args.from, to    the due times that the pass has left to look at; absent in its first step
-- Returns { roused = how many, next = the `most`, `from` and `to` of the next step, if there is one }.
--@use scripts/base claim/unserved queues/delay-score queues/delayed queues/ready tasks/enter
local STEP, MEMORY = 500, 10000

local last = tonumber(call('ZRANGE', Key.unserved, '-1', '-1', 'WITHSCORES')[2])
if not last or last <= now then return reply({ roused = 0 }) end
local most, to = args.most, args.to or last

-- `clearUpTo` has the caller's kinds.
local stored, clearUpTo, from = {}, {}, math.huge
local scored = call('ZRANGE', Key.roused, '0', '-1', 'WITHSCORES')
for at = 1, #scored, 2 do stored[scored[at]] = tonumber(scored[at + 1]) end
for _, served in ipairs(args.kinds) do
  local kind = kindOf(served.name, served.version and integer(served.version), served.needs)
  if args.isArriving and not stored[kind] then most = nil end
  clearUpTo[kind] = math.max(stored[kind] or now, now)
  from = math.min(from, clearUpTo[kind])
end
from = math.max(from, args.from or now)
if from >= to then return reply({ roused = 0 }) end

-- Those whose rest is over go first.
if (nextDelayed() or math.huge) < now + 1 then
  promoteDue()
  if (nextDelayed() or math.huge) < now + 1 then
    return reply({ roused = 0, next = { most = most, from = from, to = to } })
  end
end

local function rouse(id, due)
  call('ZREM', Key.unserved, id)
  -- A stock client may have moved it, and it may since have been delayed for another reason.
  if dueOfScore(tonumber(call('ZSCORE', Key.delayed, id)) or 0) ~= due then return 0 end
  call('ZREM', Key.delayed, id)
  call('HSET', base .. id, 'd.readyAt', nowText)
  makeReadyAgain(id, 'delayed')
  return 1
end

-- A few are most likely among the first.
local size = math.min(STEP, (most or STEP) + 100)
local page = call('ZRANGE', Key.unserved, '(' .. integer(from), integer(to), 'BYSCORE', 'LIMIT', '0', integer(size),
  'WITHSCORES')
local roused, reached = 0, to
for at = 1, #page, 2 do
  local id, due = page[at], tonumber(page[at + 1])
  if clearUpTo[kindOfTask(id)] then
    roused = roused + rouse(id, due)
  end
  if roused == most or at + 1 == 2 * size then
    -- Others may be due in the same millisecond. But a step that took nothing must not be repeated.
    reached = math.max(due - 1, roused == 0 and from + 1 or from)
    break
  end
end

-- The marker could wake the very worker that put them back.
if most and roused > 0 then ready.needsMarker = false end

local advanced = {}
for kind, upTo in pairs(clearUpTo) do
  -- One that has been put back behind this pass is for the next.
  if upTo >= from then
    advanced[#advanced + 1] = integer(math.max(upTo, reached))
    advanced[#advanced + 1] = kind
  end
end
callMany('ZADD', Key.roused, advanced)
if not scored[1] then call('PEXPIRE', Key.roused, integer(MEMORY)) end

local goesOn = reached < to and roused ~= most
return reply({ roused = roused, next = goesOn and { most = most and most - roused, from = reached, to = to } or nil })
