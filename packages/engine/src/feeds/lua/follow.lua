#!lua flags=allow-oom
-- Reads tasks for the watchers of args.client, and has it told when they change. It is no longer told of args.done.
--
-- args.reads is a list of { id, cursor }. With args.scan, which a client passes on a timer, it also does some upkeep.
-- Returns { answers, hasMissed, scan }. An answer is false if there is no such task, or an Answer of shard-feeds.ts.
-- The answers end with the one that takes them past a megabyte.
--@use scripts/base feeds/followers feeds/output feeds/tend results/outcomes tasks/state tasks/withdraw
local FINAL = { completed = true, failed = true, cancelled = true, expired = true }
local overdue = {}

local function readFields(key, names)
  local record = {}
  for index, value in ipairs(redis.pcall('HMGET', key, unpack(names))) do record[names[index]] = value or nil end
  return record
end

local function readEnd(key, answer)
  local ended = readFields(key, { 'returnvalue', 'd.error', 'failedReason', 'finishedOn' })
  answer.endedAt, answer.result = tonumber(ended.finishedOn) or 0, ended.returnvalue
  if answer.state ~= 'completed' then answer.error, answer.reason = ended['d.error'], ended.failedReason end
  return answer
end

local function readOutcome(id)
  local kept = readFields(Key.keptOutcome .. id, { 'name', 'state' })
  if kept.state then return readEnd(Key.keptOutcome .. id, kept) end
  local found = findOutcome(id)
  return found and { name = found.name, state = 'completed', result = found.returnvalue, endedAt = tonumber(found.finishedOn) }
end

-- These two return an answer without its entries, and whether the stored output is this task's.
local function readStored(id, task)
  local answer = { name = task.name or '', state = stateOf(id), progress = task.progress }
  local hasOutput = task['d.feed'] == 'output' and call('HGET', Key.feed .. id, 'born') == task.timestamp
  answer.wasDropped = task['d.feed'] == 'output' and not hasOutput or nil
  if FINAL[answer.state] then return readEnd(base .. id, answer), hasOutput end
  follow(id, args.client, task['d.feed'])
  answer.isFanOut = task['d.fanOut'] and true
  local links = not task.ats and decodeJson(task['d.links'])
  if links and links.expires and links.expires <= now then overdue[#overdue + 1] = id end
  return answer, hasOutput
end

local function readRemoved(id)
  local feed = readFields(Key.feed .. id, { 'name', 'state', 'progress', 'result', 'error', 'endedAt' })
  feed.endedAt = feed.state and tonumber(feed.endedAt)
  -- Another client may have run it again since its feed had an end.
  local outcome = readOutcome(id)
  if outcome and outcome.endedAt > (feed.endedAt or -1) then return outcome, feed.name end
  return feed.name and feed, true
end

-- Returns the answer and its bytes.
local function read(id, cursor)
  local task = readFields(base .. id, { 'timestamp', 'name', 'progress', 'ats', 'd.feed', 'd.links', 'd.fanOut' })
  local answer, hasOutput = (task.timestamp and readStored or readRemoved)(id, task)
  if not answer then return false, 0 end
  local entries, from, hasMore, bytes = {}, 0, false, 0
  if hasOutput then entries, from, hasMore, bytes = readOutput(id, cursor) end
  -- The end comes with the last page.
  if hasMore then answer = { name = answer.name, state = answer.state, progress = answer.progress, hasMore = true } end
  answer.entries, answer.from = entries, from
  return answer, bytes + #(answer.progress or '') + #(answer.result or answer.error or '')
end

for _, id in ipairs(args.done) do unfollow(id, args.client) end
local answers, total = {}, 0
for index, wanted in ipairs(args.reads) do
  if total >= Shared.MAX_CALL_BYTES then break end
  local answer, bytes = read(wanted[1], wanted[2])
  answers[index], total = answer, total + bytes
end
local hasMissed = renewFollower(args.client)
-- A queue may have no worker to do these.
for _, id in ipairs(overdue) do expireTask(id) end
if args.scan then tendFeeds(args.shards) end
return reply({ answers = answers, hasMissed = hasMissed, scan = args.scan and forgetLapsedFollowers(args.scan) })
