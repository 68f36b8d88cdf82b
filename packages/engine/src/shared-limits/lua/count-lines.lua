#!lua flags=no-writes
-- Returns { limit, how many of the shard's tasks wait for it, … }.
--@use scripts/base
local sizes = {}
for index, limit in ipairs(call('ZRANGE', Key.lines, '0', '-1')) do
  sizes[2 * index - 1], sizes[2 * index] = limit, call('ZCARD', Key.line .. limit)
end
return reply(sizes)
