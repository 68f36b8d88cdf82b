#!lua
-- Adds up to 500 children of the fan-out whose book is args.family. One whose index has a child is skipped, so sending
-- them again is harmless at any time.
--
-- args.ids             their ids, joined
-- args.unlessWorkflow  the name of their task, if they have an option that a workflow does not take
-- args.keepsResults    whether any has a `keepResult`
-- args.noEvents, mayEnter  as for enqueue/add.lua
-- The fields of each NewTask follow `args` as values in a row.
-- Returns 'added', 'closed', IS_WORKFLOW or NEEDS_SECRET.
--@use scripts/base enqueue/job enqueue/store fan-out/book queues/queue queues/ready
local book = bookOf(args.family)
if not book or book.record.isClosed then return reply('closed') end
if queue.isEncrypted and not args.mayEnter then return reply(Shared.NEEDS_SECRET) end
if args.unlessWorkflow and call('HEXISTS', Key.settings, 'workflow:' .. args.unlessWorkflow) == 1 then
  return reply(Shared.IS_WORKFLOW)
end

-- For a repeat too: it is a write, so that a WAIT after this script covers the first send.
call('HSET', Key.meta, 'drover.fanOuts', '1')
book.record.keepsResults = book.record.keepsResults or args.keepsResults

local at, ids, packed, readValues, cut = afterArgs, args.ids, ARGV[1], cmsgpack.unpack_limit, string.sub
for first = 1, #ids, Shared.ID_LENGTH do
  local id, index, name, data, options, priority, extra =
    cut(ids, first, first + Shared.ID_LENGTH - 1), tonumber(cut(ids, first, first + 5), 16)
  at, name, data, options, priority, extra = readValues(packed, NewTask.SIZE, at)
  if not childState(book, index) then
    setChild(book, index, 'open')
    if extra then
      storeTask(id, name, data, options, priority, extra)
    else
      writeJob(id, name, data, options, priority, '0', 'd.links', Shared.CHILD_LINKS)
      emit('added', 'jobId', id, 'name', name)
      pushReady(id, tonumber(priority))
    end
  end
end
flushBooks()
return reply('added')
