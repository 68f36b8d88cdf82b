#!lua flags=no-writes
-- Returns false if the shard has no book args.family of fan-out args.id, or
-- { counts, isClosed, isNeglected = whether it is long past its visit }.
--@use scripts/base fan-out/book
local PATIENCE = 3000
local book = bookOf(args.family)
if not book or book.record.id ~= args.id then return reply(false) end
local due = tonumber(call('ZSCORE', Key.fanOuts, book.record.id)) or 0
return reply({ counts = book.counts, isClosed = book.record.isClosed, isNeglected = now > due + PATIENCE })
