--@provides handOverToStock
-- BullMQ's own script finishes a job that has a parent, a deduplication id or a job scheduler. Until then it stays active.
--@use scripts/base hand-offs/post

local function handOverToStock(id, state, ending)
  local job = base .. id
  call('LPUSH', Key.active, id)
  call('SET', job .. Name.lock, Shared.HANDOVER_LOCK .. state)
  call('HSET', job, 'finishedOn', nowText)
  if ending.result then call('HSET', job, 'returnvalue', ending.result) end
  postHandOff(cjson.encode({ type = 'stock-finish', jobId = id, state = state, discard = ending.discard }))
end
