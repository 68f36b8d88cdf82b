#!lua flags=allow-oom
-- Tells a book about its children that are not in this shard. A repeat is harmless.
--
-- args.strays   { id, state, outcome } of those that have ended in another shard, or been retried there
-- args.gone     the ids of those that no shard has. One whose end has arrived since keeps it
--@use scripts/base fan-out/book
for _, stray in ipairs(args.strays) do
  local book, index = findChild(stray[1])
  if book and childState(book, index) then setChild(book, index, stray[2], stray[3]) end
end
for _, id in ipairs(args.gone) do
  local book, index = findChild(id)
  if book and childState(book, index) == 'open' then setChild(book, index, 'cancelled', Shared.CHILD_REMOVED) end
end
flushBooks()
return reply(true)
