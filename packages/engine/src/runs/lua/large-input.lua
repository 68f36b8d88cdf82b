--@provides leaveOutLargeInput
-- A workflow run is claimed at each wake, and its worker mostly has its input from an earlier one.
--@use scripts/base claim/secrets queues/queue

-- For a Candidate that is a run which has begun. A claim that is for finding its key keeps the input.
local function leaveOutLargeInput(id, candidate, extras)
  local size = call('HSTRLEN', base .. id, 'data')
  if size < Shared.LARGE_FOR_A_TURN then return end
  -- Only its input tells a worker that another client's job is a copy of an encrypted task.
  if args.secrets and not isOurs(id) and sealedWith(call('HGET', base .. id, 'data')) then return end
  -- From now on readCandidate() looks before it reads, which other queues are spared.
  queue.hasLargeRuns = queue.hasLargeRuns or call('HSET', Key.meta, 'drover.largeRuns', '1')
  candidate[Candidate.data] = extras.needsKey and call('HGET', base .. id, 'data') or false
  extras.inputSize = not extras.needsKey and size or nil
end
