--@provides mergeCandidates
-- Other clients' jobs take turns with Drover's tasks, so that neither kind starves.
--@use scripts/base queues/queue
local MOST_URGENT_PRIORITY = Shared.NORMAL_PRIORITY - Shared.MAX_PRIORITY
local MAX_PRIORITIES_PASSED = 20

-- The turn carries over between calls, or a worker that claims one at a time would starve a side.
local function isJobsTurn(offer)
  return offer.slots > 0 and call('HINCRBY', Key.totals, 'turn', '1') % 2 == 0
end

-- On Drover's own queue, the jobs in `wait` count as tasks of normal priority.
local function mergeAtNormalPriority(scored, listed, offer)
  local urgent = call('ZCOUNT', Key.prioritized, '-inf', '(' .. integer(Shared.NORMAL_PRIORITY * Shared.PRIORITY_SPAN))
  local normal = call('ZCOUNT', Key.prioritized, '-inf', '(' .. integer((Shared.NORMAL_PRIORITY + 1) * Shared.PRIORITY_SPAN))
  local ids, nextScored, nextListed = {}, 1, #listed
  local listsTurn = normal > urgent and isJobsTurn(offer)
  while scored[nextScored] or nextListed > 0 do
    if nextListed > 0 and (not scored[nextScored] or nextScored > normal or (nextScored > urgent and listsTurn)) then
      ids[#ids + 1] = listed[nextListed]
      nextListed, listsTurn = nextListed - 1, false
    else
      ids[#ids + 1] = scored[nextScored]
      listsTurn = listsTurn or nextScored > urgent
      nextScored = nextScored + 1
    end
  end
  return ids
end

-- Up to `count` of Drover's next tasks. It passes over each priority at which it finds only jobs.
local function nextTasks(count)
  local tasks, priority = {}, MOST_URGENT_PRIORITY
  for passed = 0, MAX_PRIORITIES_PASSED do
    if passed == MAX_PRIORITIES_PASSED then priority = math.max(priority, Shared.NORMAL_PRIORITY) end
    local ids = call('ZRANGE', Key.prioritized, integer(priority * Shared.PRIORITY_SPAN), '+inf', 'BYSCORE',
      'LIMIT', '0', integer(count))
    for _, id in ipairs(ids) do
      if isOurs(id) then tasks[#tasks + 1] = id end
    end
    if tasks[1] or #ids < count then break end
    priority = math.floor(call('ZSCORE', Key.prioritized, ids[count]) / Shared.PRIORITY_SPAN) + 1
  end
  return tasks
end

-- On an adopted queue, every other turn goes as on a BullMQ worker: all of `wait`, and then by priority.
-- The turns in between are for Drover's tasks alone.
local function mergeInBullmqOrder(scored, listed, offer)
  local stockOrder, tasks = {}, nextTasks(offer.window + 1)
  for index = #listed, 1, -1 do stockOrder[#stockOrder + 1] = listed[index] end
  for _, id in ipairs(scored) do stockOrder[#stockOrder + 1] = id end
  if not tasks[1] then return stockOrder end

  local lines = isJobsTurn(offer) and { stockOrder, tasks } or { tasks, stockOrder }
  local ids, isPlaced = {}, {}
  for index = 1, math.max(#stockOrder, #tasks) do
    for _, line in ipairs(lines) do
      local id = line[index]
      if id and not isPlaced[id] then ids[#ids + 1], isPlaced[id] = id, true end
    end
  end
  return ids
end

-- `scored` are the first of `prioritized`, and `listed` the last of `wait`.
-- Returns the candidates in the order of service, and the set of those that are in `wait`.
local function mergeCandidates(scored, listed, offer)
  local inList = {}
  for _, id in ipairs(listed) do inList[id] = true end
  return (isAdopted and mergeInBullmqOrder or mergeAtNormalPriority)(scored, listed, offer), inList
end
