--@provides readTrace
-- The entries that a workflow run keeps of its trace, oldest first, and how many it has written in all.
--@use scripts/base

local function readTrace(job)
  local count, trace = tonumber(call('HGET', job, 'd.traced')) or 0, {}
  for number = math.max(0, count - Shared.MAX_TRACE_ENTRIES), count - 1 do
    trace[#trace + 1] = call('HGET', job, 't:' .. integer(number % Shared.MAX_TRACE_ENTRIES)) or nil
  end
  return trace, count
end
