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

-- Takes the fields of a task or its outcome. Returns whether its output is stored, and if it had any, why not.
local function findOutput(id, task)
  if task['d.feed'] == 'memory' then return false, 'memory' end
  if task['d.feed'] ~= 'output' then return false end
  if call('HGET', Key.feed .. id, 'born') == task.timestamp and call('EXISTS', Key.output .. id) == 1 then return true end
  return false, 'dropped'
end

-- These three return an answer without its entries, and whether the stored output is this task's.
local function readStored(id, task)
  local hasOutput, missing = findOutput(id, task)
  local answer = { name = task.name or '', state = stateOf(id), progress = task.progress, missing = missing }
  if FINAL[answer.state] then return readEnd(base .. id, answer), hasOutput end
  follow(id, args.client, task['d.feed'])
  answer.isFanOut = task['d.fanOut'] and true
  local links = not task.ats and decodeJson(task['d.links'])
  if links and links.expires and links.expires <= now then overdue[#overdue + 1] = id end
  return answer, hasOutput
end

local function readOutcome(id, born)
  local kept = readFields(Key.keptOutcome .. id, { 'name', 'state', 'timestamp', 'd.feed' })
  if kept.state then
    local hasOutput, missing = findOutput(id, kept)
    return readEnd(Key.keptOutcome .. id, { name = kept.name, state = kept.state, missing = missing }), hasOutput
  end
  local found = findOutcome(id)
  if not found then return nil end
  return { name = found.name, state = 'completed', result = found.returnvalue, endedAt = tonumber(found.finishedOn) },
    found.timestamp == born
end

local function readRemoved(id)
  local feed = readFields(Key.feed .. id, { 'name', 'born', 'state', 'progress', 'result', 'error', 'endedAt' })
  feed.endedAt = feed.state and tonumber(feed.endedAt)
  local answer, hasOutput = readOutcome(id, feed.born)
  -- The feed has the progress too. But another client may have run the task again since the feed had an end.
  if not answer or answer.endedAt <= (feed.endedAt or -1) then answer, hasOutput = feed.name and feed, true end
  if answer and call('SISMEMBER', Key.unheard, answer.name) == 1 and call('EXISTS', Key.output .. id) == 0 then
    answer.missing = answer.missing or 'memory'
  end
  return answer, hasOutput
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
