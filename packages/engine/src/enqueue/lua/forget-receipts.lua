#!lua flags=allow-oom
-- Deletes the receipts of a closing producer's last batches. args.settled is { tag, batch, … }.
--@use scripts/base
for at = 1, #args.settled, 2 do call('HDEL', Key.addReceipt .. args.settled[at], args.settled[at + 1]) end
return reply(true)
