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
  local result, error, reason, finishedOn = unpack(call('HMGET', key, 'returnvalue', 'd.error', 'failedReason', 'finishedOn'))
  answer.endedAt = tonumber(finishedOn) or 0
  if answer.state == 'completed' then answer.result = result or nil else answer.error, answer.reason = error or nil, reason or nil end
  return answer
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
  if feed.state then return feed, true end
  local kept = readFields(Key.keptOutcome .. id, { 'name', 'state' })
  if kept.state then return readEnd(Key.keptOutcome .. id, kept), feed.name end
  local outcome = findOutcome(id)
  if not outcome then return feed.name and feed, true end
  return { name = outcome.name, state = 'completed', result = outcome.returnvalue, endedAt = tonumber(outcome.finishedOn) },
    feed.name
end

-- Returns the answer and its bytes.
local function read(id, cursor)
  local task = readFields(base .. id, { 'timestamp', 'name', 'progress', 'ats', 'd.feed', 'd.links', 'd.fanOut' })
  local answer, hasOutput = (task.timestamp and readStored or readRemoved)(id, task)
  if not answer then return false, 0 end
  local entries, from, hasMore, bytes = {}, 0, false, 0
  if hasOutput then entries, from, hasMore, bytes = readOutput(id, cursor) end
  answer.entries, answer.from = entries, from
  if hasMore then answer.hasMore, answer.endedAt, answer.result, answer.error, answer.reason = true end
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
