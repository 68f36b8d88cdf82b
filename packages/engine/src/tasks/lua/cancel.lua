#!lua flags=allow-oom
-- Cancels task args.id. A repeat of args.request gets the first answer. If it is the child of args.parent and has
-- not arrived yet, it never will. Returns { outcome (see cancelTask), whether it left any hand-offs, whether it is a fan-out }.
--@use scripts/base enqueue/sent hand-offs/post results/outcomes tasks/stored-end tasks/withdraw
local receiptKey = Key.cancelReceipt .. args.request
local outcome = call('GET', receiptKey)
local isFanOut = call('EXISTS', Key.fanOutHead .. args.id) == 1
if outcome then return reply({ outcome, true, isFanOut }) end

outcome = cancelTask(args.id)
if outcome == 'not-found' and findOutcome(args.id) then outcome = 'finished' end
if outcome == 'cancelled' or outcome == 'cancelling' then call('SET', receiptKey, outcome, 'PX', args.remember) end
if outcome == 'not-found' and args.parent then rememberSent(args.id) end
-- The parent waits for its end, which a failover may have lost on the way.
if outcome == 'finished' and args.parent then tellStoredEnd(args.id, args.parent) end
return reply({ outcome, handOffs.posted, isFanOut })
