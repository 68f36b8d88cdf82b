--@provides keyHeldUntil
-- The keys that handlers have asked to hold.
--@use scripts/base
local anyKeyHolds

-- The end of the key's hold, while that lasts.
local function keyHeldUntil(key)
  if anyKeyHolds == nil then anyKeyHolds = call('EXISTS', Key.keyHolds) == 1 end
  local heldUntil = anyKeyHolds and tonumber(call('ZSCORE', Key.keyHolds, key))
  return heldUntil and heldUntil > now and heldUntil or nil
end
