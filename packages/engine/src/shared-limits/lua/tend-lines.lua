#!lua flags=allow-oom
-- Notes which limits the node args.node has: args.limitOf gives that of each of its tasks, or '' for none. One bounded step
-- then makes ready the tasks of any line that no node keeps, and takes out of this node's lines what does not belong there.
-- Returns { waiting = this node's limits for which tasks wait, unfinished = whether to call again }.
--@use scripts/base queues/queue shared-limits/keepers shared-limits/line
local STEP, CHECKED = 1000, 50
local report, isOwn, isKept = { waiting = {}, unfinished = false }, {}, {}
for _, limit in pairs(args.limitOf) do isOwn[limit] = true end

local function onReturned(mayHaveMore)
  report.unfinished = report.unfinished or mayHaveMore
  if not queue.paused then wakeWorker() end
end

-- Another client may have taken a task away, or a deploy may have taken the limit from some of the line's tasks.
local function checkSome(limit)
  local cursor = Name.line .. limit
  local page = call('ZSCAN', Key.line .. limit, call('HGET', Key.cursors, cursor) or '0', 'COUNT', CHECKED)
  if page[1] == '0' then call('HDEL', Key.cursors, cursor) else call('HSET', Key.cursors, cursor, page[1]) end
  for at = 1, #page[2], 2 do
    local id = page[2][at]
    if not isInLine(id, limit) then
      takeFromLine(id, limit)
    elseif (args.limitOf[call('HGET', base .. id, 'name')] or limit) ~= limit then
      returnFromLine(id, limit, tonumber(page[2][at + 1]))
      onReturned(page[1] ~= '0')
    end
  end
end

callMany('ZREM', Key.lineKeepers, call('ZRANGE', Key.lineKeepers, '-inf', nowText, 'BYSCORE'))
for _, keeper in ipairs(call('ZRANGE', Key.lineKeepers, '0', '-1')) do
  local node, limit = string.match(keeper, '^(%S+) (.*)')
  if node == args.node then call('ZREM', Key.lineKeepers, keeper) else isKept[limit] = true end
end

for _, limit in ipairs(call('ZRANGE', Key.lines, '0', '-1')) do
  if isOwn[limit] then
    keepLine(limit)
    checkSome(limit)
  elseif not isKept[limit] then
    returnToReady(limit, STEP)
    onReturned(call('EXISTS', Key.line .. limit) == 1)
  end
  if call('EXISTS', Key.line .. limit) == 0 then
    call('ZREM', Key.lines, limit)
    call('HDEL', Key.cursors, Name.line .. limit)
  elseif isOwn[limit] and not (queue.paused or queue.heldUntil) then
    report.waiting[#report.waiting + 1] = limit
  end
end
return reply(report)
