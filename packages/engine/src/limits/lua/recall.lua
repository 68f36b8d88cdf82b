--@provides recallAdmitted
-- Sends tasks that a key has let through, and that have not started, back to its line.
--@use scripts/base limits/keys shared-limits/line
local MAX_RECALLED = 1000

-- The latest go first, until the key has no more than `kept`.
local function recallAdmitted(key, kept)
  local surplus = call('ZCARD', Key.admitted .. key) - kept
  local latest = surplus > 0 and call('ZRANGE', Key.admitted .. key, 0, MAX_RECALLED - 1, 'REV', 'WITHSCORES') or {}
  for at = 1, #latest, 2 do
    if surplus > 0 and (call('ZREM', Key.prioritized, latest[at]) == 1 or leaveLine(latest[at])) then
      demote(latest[at], key, tonumber(latest[at + 1]))
      surplus = surplus - 1
    end
  end
end
