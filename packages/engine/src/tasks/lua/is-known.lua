--@provides isKnown
--@use scripts/base results/outcomes

-- Whether the shard still has the task, its outcome or its feed.
local function isKnown(id)
  return call('EXISTS', base .. id, Key.keptOutcome .. id, Key.feed .. id) > 0 or findOutcome(id) ~= nil
end
