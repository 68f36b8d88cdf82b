#!lua flags=allow-oom
-- Adds args.rows to the history of a queue, whose first shard this is.
-- Node args.node numbers its calls with args.sequence, and one that has been made before changes nothing.
--@use scripts/base stats/log

local receipt = Key.statsReceipt .. args.node
if (tonumber(call('GET', receipt)) or 0) >= args.sequence then return reply(false) end
-- The queue has been deleted.
if call('EXISTS', Key.meta) == 0 then return reply(false) end
call('SET', receipt, integer(args.sequence), 'PX', Text.STATS_RECEIPT_LIFE)

logRows(args.rows)
return reply(true)
