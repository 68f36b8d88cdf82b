#!lua flags=no-writes
-- One step of looking through a shard for ids that begin with args.start, from args.source and args.cursor.
-- args.kind is 'task' or 'series'.
-- Returns { ids, examined = about how many it has looked at, next = { source, cursor } unless it has seen them all }.
--@use scripts/base
local STEP = 2000
-- In the order in which a task passes through them, so that one which moves on between two steps is still met.
local SOURCES = { Key.delayed, Key.parked, Key.prioritized, Key.paused, Key.wait, Key.active, Key.completed, Key.failed }
if args.kind == 'series' then SOURCES = { Key.schedulesDue } end
local IS_LIST = { [Key.paused] = true, [Key.wait] = true, [Key.active] = true }
local ids, examined = {}, 0

local function searchList(key, cursor)
  local page = call('LRANGE', key, cursor, integer(cursor + STEP - 1))
  for _, id in ipairs(page) do
    if string.sub(id, 1, #args.start) == args.start then ids[#ids + 1] = id end
  end
  return #page == STEP and integer(cursor + STEP) or '0', #page
end

local function searchSet(key, cursor)
  local page = call('ZSCAN', key, cursor, 'MATCH', args.start .. '*', 'COUNT', integer(STEP))
  for at = 1, #page[2], 2 do ids[#ids + 1] = page[2][at] end
  return page[1], math.min(STEP, call('ZCARD', key))
end

local source, cursor = args.source, args.cursor
while SOURCES[source] and examined < STEP do
  local key, count = SOURCES[source], nil
  cursor, count = (IS_LIST[key] and searchList or searchSet)(key, cursor)
  examined = examined + count
  if cursor == '0' then source = source + 1 end
end
return reply({ ids = ids, examined = examined, next = SOURCES[source] and { source = source, cursor = cursor } })
