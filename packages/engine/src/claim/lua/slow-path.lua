-- What an exchange seldom needs. It is defined at first use, since defining it costs more than a plain exchange does.
--@use retention/finished
--@use claim/candidates
local rarely

local function seldom()
  if rarely then return rarely end
  --@use claim/settle
  --@use claim/screen
  --@use stock/take-turns
  rarely = { settleOne = settleOne, screen = screen, readRare = readRare, mergeCandidates = mergeCandidates, outbox = outbox,
    renewLease = renewLease, ready = ready }

  local budget = queueBudget()
  rarely.rate = budget and {
    room = function() return budgetRoom(budget) end,
    charge = function(count) chargeBudget(budget, count) end,
  }

  -- Makes ready what has become due. Returns when the next delayed task is due, and when the next key wakes.
  function rarely.advance(promotes)
    if promotes then promoteDue(); wakeRestedKeys() end
    settleKeys()
    flushReady()
    return nextDelayed(), lowestScore(keyTimersKey)
  end
  return rarely
end
