#!lua flags=allow-oom
-- Notes that the node args.node has the limits in the set args.kept, and no others. One bounded step then makes ready the
-- tasks of any line that no node keeps, and drops from the others what another client has taken away.
-- Returns { waiting = whether a line that this node keeps has tasks, unfinished = whether to call again }.
--@use scripts/base queues/queue shared-limits/keepers shared-limits/line
local STEP, CHECKED = 1000, 50
local report, isKept = { waiting = false, unfinished = false }, {}

local function dropStrays(limit)
  local cursor = Name.line .. limit
  local page = call('ZSCAN', Key.line .. limit, call('HGET', Key.cursors, cursor) or '0', 'COUNT', CHECKED)
  if page[1] == '0' then call('HDEL', Key.cursors, cursor) else call('HSET', Key.cursors, cursor, page[1]) end
  for at = 1, #page[2], 2 do
    if not isInLine(page[2][at], limit) then takeFromLine(page[2][at], limit) end
  end
end

callMany('ZREM', Key.lineKeepers, call('ZRANGE', Key.lineKeepers, '-inf', nowText, 'BYSCORE'))
for _, keeper in ipairs(call('ZRANGE', Key.lineKeepers, '0', '-1')) do
  local node, limit = string.match(keeper, '^(%S+) (.*)')
  if node == args.node then call('ZREM', Key.lineKeepers, keeper) else isKept[limit] = true end
end

for _, limit in ipairs(call('ZRANGE', Key.lines, '0', '-1')) do
  if args.kept[limit] then
    keepLine(limit)
    dropStrays(limit)
  elseif not isKept[limit] and returnToReady(limit, STEP)[1] and not queue.paused then
    wakeWorker()
  end
  if call('EXISTS', Key.line .. limit) == 0 then
    call('ZREM', Key.lines, limit)
    call('HDEL', Key.cursors, Name.line .. limit)
  elseif args.kept[limit] then
    report.waiting = not (queue.paused or queue.heldUntil)
  elseif not isKept[limit] then
    report.unfinished = true
  end
end
return reply(report)
