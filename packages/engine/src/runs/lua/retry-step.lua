--@provides isWorkflowRun retryStepRefusal directRetry wouldGoOn willStartOver
-- Whether a failed workflow run can go on at the step that failed, and how its journal is told to.
--@use scripts/base

-- One that has not begun is known only by its name.
local function isWorkflowRun(job)
  local version, name = unpack(call('HMGET', job, 'd.version', 'name'))
  return version ~= false or call('HEXISTS', Key.settings, 'workflow:' .. (name or '')) == 1
end

-- cjson refuses half of a surrogate pair, which a name or a message may hold.
local function decodeEntry(text)
  return text and decodeJson((string.gsub(text, '\\ud[89a-f]%x%x', '\\ufffd')))
end

-- For a workflow run that is failed: why it cannot go on and what to do instead, or nil if it can.
local function retryStepRefusal(job)
  local version, storedHeader, attention = unpack(call('HMGET', job, 'd.version', 'j:run', 'd.attention'))
  local header = decodeEntry(storedHeader)
  -- It has not begun, or was stopped where it is.
  if not version or header and not header.endedIn then return nil end
  if attention then return 'It needs attention. Retry it first, which takes up what was not undone.' end
  local failure = decodeEntry(call('HGET', job, 'j:failure'))
  local obstacle = not (header and failure and failure.endedIn == header.endedIn)
    and 'it ended under a release of Drover that kept no place to go on from' or failure.obstacle
  return obstacle and 'It can only be retried from the start, because ' .. obstacle .. '.'
end

-- Notes where in the trace the next try begins, so that a timeline can set the last one aside: admin/run-records.ts.
local function markRetry(job, header, goesOn)
  local MAX_MARKS = 20
  local stored, traced, failure = unpack(call('HMGET', job, 'd.retries', 'd.traced', 'j:failure'))
  local marks = decodeJson(stored) or {}
  -- No worker has acted on the last retry, so this one takes its place.
  if marks[1] and marks[#marks].retries == header.retries then marks[#marks] = nil end
  if marks[1] and not marks[#marks].failedAt then marks = { marks[#marks] } end
  -- The first may be where the run last started over.
  if #marks == MAX_MARKS then table.remove(marks, 2) end
  local at = (decodeEntry(failure) or {}).at
  marks[#marks + 1] = { traced = tonumber(traced) or 0, retries = header.retries,
    failedAt = goesOn and (at and math.floor(at.finishedAt) or 0) or nil }
  call('HSET', job, 'd.retries', cjson.encode(marks))
end

-- Tells the next turn of a run that has ended whether to go on at its step. A stopped run goes on in any case.
local function directRetry(job, goesOn)
  local header = decodeEntry(call('HGET', job, 'j:run'))
  if not (header and header.endedIn) then return end
  -- A run that needs attention only takes up what was not undone.
  if call('HEXISTS', job, 'd.attention') == 0 then markRetry(job, header, goesOn) end
  if not (goesOn or header.goesOn) then return end
  header.goesOn = goesOn or nil
  -- A worker of the first release would start the run over. The format makes it hand the run to another.
  if goesOn then
    header.format = math.max(header.format, 2)
  elseif header.format == 2 and header.fingerprint ~= Shared.FUNCTION_FINGERPRINT then
    header.format = 1
  end
  call('HSET', job, 'j:run', cjson.encode(header))
end

-- Whether a retry would take up a run where it is, and not start it over: it needs attention, or was stopped.
local function wouldGoOn(job)
  local stored, attention = unpack(call('HMGET', job, 'j:run', 'd.attention'))
  local header = decodeEntry(stored)
  return attention or header and not header.endedIn
end

-- Whether it has been retried from the start, and no worker has yet cleared the last try out of its journal.
local function willStartOver(job)
  local stored, attempts, finishedOn, attention = unpack(redis.pcall('HMGET', job, 'j:run', 'atm', 'finishedOn', 'd.attention'))
  local header = not (finishedOn or attention) and decodeEntry(stored)
  return header and header.endedIn and not header.goesOn and (tonumber(attempts) or 0) >= header.endedIn
end
