--@provides areOurs removeReady
-- Takes claimed tasks out of `prioritized` and `wait`.
--@use scripts/base queues/queue

local function areOurs(ids)
  for index = 1, #ids do
    if not isOurs(ids[index]) then return false end
  end
  return true
end

-- `inList` is the set of those that are in `wait`, if the candidates took turns. `contiguous` says that no candidate
-- was passed over, so that `ids` are the very first.
local function removeReady(ids, inList, contiguous)
  local scored = ids
  if inList then
    scored = {}
    for _, id in ipairs(ids) do
      if not inList[id] then scored[#scored + 1] = id elseif not contiguous then call('LREM', Key.wait, '-1', id) end
    end
    if contiguous and #ids > #scored then call('LTRIM', Key.wait, '0', integer(#scored - #ids - 1)) end
  end
  if inList or not contiguous then
    callMany('ZREM', Key.prioritized, scored)
  elseif scored[1] then
    call('ZREMRANGEBYRANK', Key.prioritized, '0', integer(#scored - 1))
  end
end
