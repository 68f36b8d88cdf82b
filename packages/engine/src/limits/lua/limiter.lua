-- The rate limits of a queue and of its keys.
--
-- A budget is a limit with the names of its log and its counter. The log keeps the limit in any span. The counter is all
-- that a stock worker or Drover 0.1 knows, so a start needs room in both, and is charged to both.
--@use limits/keys
--@use limits/start-log
--@use limits/window

local function queueBudget()
  return queue.rateMax and { max = queue.rateMax, per = queue.rateWindow, log = own .. 'starts', counter = base .. 'limiter' }
end

local function keyBudget(key)
  local limit = limitsOf(key).rateLimit
  return limit and { max = limit.max, per = limit.per, log = own .. 'starts:' .. key, counter = own .. 'rate:' .. key }
end

-- How many more may start and, if none, the milliseconds until it is worth asking again.
local function budgetRoom(budget)
  local room, wait = logRoom(budget.log, budget)
  if wait then return room, wait end
  local shared, left = windowRoom(budget.counter, budget)
  return math.min(room, shared), left
end

local function chargeBudget(budget, count)
  if count == 0 then return end
  logStarts(budget.log, budget, count)
  chargeWindow(budget.counter, budget, count)
end

-- After `per` has changed.
local function refitBudget(budget)
  renewLog(budget.log, budget.per)
  if call('PTTL', budget.counter) > budget.per then call('PEXPIRE', budget.counter, integer(budget.per)) end
end

-- For a claim that did not start its task. One that no longer counts has nothing to give back.
local function refundRate(id)
  local fields = call('HMGET', base .. id, 'processedOn', 'd.links')
  local function refund(budget)
    if not (budget and unlogStart(budget.log, budget, tonumber(fields[1]) or 0)) then return false end
    refundWindow(budget.counter)
    return true
  end
  refund(queueBudget())
  local key = (decodeJson(fields[2]) or {}).key
  if key and refund(keyBudget(key)) and call('ZREM', keyTimersKey, key) == 1 then markKey(key) end
end
