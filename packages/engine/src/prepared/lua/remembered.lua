#!lua flags=no-writes
-- A page of the ids that args.outbox has relayed, from args.cursor. Returns { next cursor, ids, the mark of the fence }.
--@use scripts/base prepared/fence
local page, ids = call('HSCAN', Key.relayed .. args.outbox, args.cursor, 'COUNT', '1000'), {}
for at = 1, #page[2], 2 do ids[#ids + 1] = page[2][at] end
return reply({ page[1], ids, (readFence()) })
