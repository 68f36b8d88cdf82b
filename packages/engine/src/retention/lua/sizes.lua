--@provides BYTES_PER_TASK weigh sizesOf noteSizes forgetSizes auditSizes
-- How many bytes finished tasks take. `sizes:<set>` has the payload of each that is worth noting, and a `book` their sum.
--@use scripts/base
local BYTES_PER_TASK = 500

local function weigh(id)
  local bytes = 0
  for _, values in ipairs({ redis.pcall('HVALS', base .. id), redis.pcall('LRANGE', base .. id .. Name.logs, '0', '-1') }) do
    for _, value in ipairs(values) do bytes = bytes + #value end
  end
  return bytes
end

local function sizesOf(set, ids)
  local sizes = ids[1] and call('HMGET', Key.sizes .. set, unpack(ids)) or {}
  for position, size in ipairs(sizes) do sizes[position] = tonumber(size) or 0 end
  return sizes
end

local function noteSizes(set, book, ids, sizes)
  local entries = {}
  for position, before in ipairs(sizesOf(set, ids)) do
    book.bytes = book.bytes + sizes[position] - before
    entries[position * 2 - 1], entries[position * 2] = ids[position], integer(sizes[position])
  end
  callMany('HSET', Key.sizes .. set, entries)
end

local function forgetSizes(set, book, ids)
  if book.bytes == 0 then return end
  for _, size in ipairs(sizesOf(set, ids)) do book.bytes = book.bytes - size end
  callMany('HDEL', Key.sizes .. set, ids)
end

-- One step of forgetting the tasks that someone else has removed. It clears book.audit once it has seen them all.
local function auditSizes(set, book)
  local page, gone = call('HSCAN', Key.sizes .. set, book.audit, 'COUNT', '500'), {}
  for position = 1, #page[2], 2 do
    if not call('ZSCORE', base .. set, page[2][position]) then gone[#gone + 1] = page[2][position] end
  end
  forgetSizes(set, book, gone)
  book.audit = page[1] ~= '0' and page[1] or nil
end
