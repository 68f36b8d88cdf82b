--@provides lastWrite
-- How far the writes of a running task have come.
--@use scripts/base

-- The last batch that was applied under a token, or 0. It is nil if the task is gone, or lacks the batch `committed`:
-- a failover can undo a commit and leave the lease, and a run that went on would leave a gap in its journal.
local function lastWrite(job, token, committed)
  local name, stored = unpack(call('HMGET', job, 'name', 'd.write'))
  local writer, batch = string.match(stored or '', '^(.*) (%d+)$')
  batch = writer == token and tonumber(batch) or 0
  if name and batch >= committed then return batch end
end
