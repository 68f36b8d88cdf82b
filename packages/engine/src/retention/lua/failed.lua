--@provides nextFailedToGo dropFailed dropSurplusFailed
-- Which of BullMQ's `failed` set go first. It holds cancelled and expired tasks too, which must not push out a failure.
--@use scripts/base queues/queue retention/finished retention/remove stock/on-demand

-- The oldest `count` of an index that retention may remove, appended to `found` as { id, when it ended }.
local function collectWithdrawn(index, count, onlyOurs, found)
  local offset, wanted = 0, #found + count
  repeat
    local ids = call('ZRANGE', index, integer(offset), integer(offset + count + 9))
    for _, id in ipairs(ids) do
      local endedAt = #found < wanted and (not onlyOurs or isOurs(id)) and tonumber(call('ZSCORE', Key.failed, id))
      if endedAt and endedAt < Shared.PINNED then found[#found + 1] = { id, endedAt } end
    end
    offset = offset + #ids
  until #found == wanted or not ids[1]
end

-- The next `count` to go from `line`, which is `failed` or a part of it.
local function nextFailedToGo(line, count)
  local withdrawn, ids, isTaken = {}, {}, {}
  for _, index in ipairs({ Key.cancelled, Key.expired }) do collectWithdrawn(index, count, line ~= Key.failed, withdrawn) end
  table.sort(withdrawn, function(a, b) return a[2] < b[2] end)
  for position = 1, math.min(count, #withdrawn) do
    ids[position] = withdrawn[position][1]
    isTaken[ids[position]] = true
  end
  for _, id in ipairs(#ids < count and call('ZRANGE', line, '-inf', '(' .. Text.PINNED, 'BYSCORE',
    'LIMIT', '0', integer(count)) or {}) do
    if #ids < count and not isTaken[id] then ids[#ids + 1] = id end
  end
  return ids
end

local function dropFailed(ids)
  if not ids[1] then return end
  call('ZREM', Key.failed, unpack(ids))
  for _, id in ipairs(ids) do
    if not isOurs(id) then stock().leaveParent(id) end
  end
  deleteJobs(ids)
  local withdrawn = call('ZREM', Key.cancelled, unpack(ids)) + call('ZREM', Key.expired, unpack(ids))
  ended.droppedFailed = ended.droppedFailed + #ids - withdrawn
end

local function dropSurplusFailed(count)
  dropFailed(nextFailedToGo(Key.failed, count))
end
