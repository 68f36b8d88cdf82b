#!lua flags=allow-oom
-- Looks here for the children args.ids, which are missing from their own shard, and cancels them if args.cancels.
-- Returns { found = { id, whether it has ended } of those that are or were here, posted }. Ends go home as any stray's.
--@use scripts/base fan-out/on-demand hand-offs/post tasks/withdraw
local books, found = fanOutBooks(), {}
for _, id in ipairs(args.ids) do
  local book = books.findChild(id)
  local isNoted = book and call('HEXISTS', Key.fanOutStrays .. book.family, id) == 1
  local state, text = books.findEnd(id)
  if state == 'open' then
    state = args.cancels and cancelTask(id) == 'cancelled' and 'cancelled' or state
  elseif state and book and not isNoted then
    books.noteChild(id, state, text)
    books.forgetStandIn(book, id)
  end
  if state or isNoted then found[#found + 1] = { id, book and state ~= 'open' } end
end
return reply({ found = found, posted = handOffs.posted })
