#!lua flags=allow-oom
-- Cancels task args.id. A repeat of args.request gets the first answer. With args.forestall, a task that has not
-- arrived yet never will. Returns { outcome (see cancelTask), whether it left any hand-offs }.
--@use scripts/base enqueue/sent hand-offs/post results/outcomes tasks/withdraw
local receiptKey = Key.cancelReceipt .. args.request
local outcome = call('GET', receiptKey)
if outcome then return reply({ outcome, true }) end

outcome = cancelTask(args.id)
if outcome == 'not-found' and findOutcome(args.id) then outcome = 'finished' end
if outcome == 'cancelled' or outcome == 'cancelling' then call('SET', receiptKey, outcome, 'PX', args.remember) end
if outcome == 'not-found' and args.forestall then rememberSent(args.id) end
return reply({ outcome, handOffs.posted })
