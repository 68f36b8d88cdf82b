#!lua flags=no-writes
-- A page of what producer.data gives of task args.id. It ends soon after a megabyte or some thousand entries.
-- Returns false, or { task, retries, next } and one of the following. `next` is args.from for the next page, if there is one.
--   nothing   unless it is a run that has begun, and is not about to start over
--   records   of a function: { name, record, … }, and `write`, which differs once the run has written again
--   changes   of nodes, with the `snapshot` that they apply to, unless that is the one of the pages before
--@use scripts/base runs/retry-step
local MAX_CALLS = 2000
local job, from, bytes = base .. args.id, args.from, 0
local name, header, write = unpack(redis.pcall('HMGET', job, 'name', 'j:run', 'd.write'))
if not name then return reply(false) end
if not header or willStartOver(job) then return reply({ task = name }) end
-- The header is not decoded: cjson refuses half of a surrogate pair, which the reason for a cancellation may hold.
local page = { task = name, retries = tonumber(string.match(header, '"retries":(%d+)')) }

if string.match(header, '"fingerprint":"(%w+)"') == Shared.FUNCTION_FINGERPRINT then
  local prefix, cursor, records = 'j:' .. Shared.RECORD_PREFIX, from or '0', {}
  for _ = 1, MAX_CALLS do
    local scanned = call('HSCAN', job, cursor, 'MATCH', prefix .. '*', 'COUNT', '1')
    for at = 1, #scanned[2], 2 do
      records[#records + 1] = string.sub(scanned[2][at], #prefix + 1)
      records[#records + 1] = scanned[2][at + 1]
      bytes = bytes + #scanned[2][at] + #scanned[2][at + 1]
    end
    cursor = scanned[1]
    if cursor == '0' or bytes >= Shared.MAX_CALL_BYTES then break end
  end
  page.records, page.write, page.next = records, write, cursor ~= '0' and cursor or nil
  return reply(page)
end

local snapshotField = 'j:' .. Shared.SNAPSHOT
local function changeField(number) return 'j:' .. Shared.CHANGE_PREFIX .. integer(number) end
local function digestOf(field) return redis.sha1hex(call('HGET', job, field) or '') end

-- Returns the changes from `first` on, and whether those are all.
local function readChanges(first)
  local changes = {}
  while #changes < MAX_CALLS and bytes < Shared.MAX_CALL_BYTES do
    local change = call('HGET', job, changeField(first + #changes))
    if not change then break end
    changes[#changes + 1], bytes = change, bytes + #change
  end
  return changes, call('HEXISTS', job, changeField(first + #changes)) == 0
end

-- A new snapshot removes the changes, and numbers the next from 0 again. Workers of different releases take them, so
-- it is told by content: at each page by the last change that was read, and at the last by the snapshot itself.
local function follows(isLast)
  if from.write == write then return true end
  if from.count > 0 and digestOf(changeField(from.count - 1)) ~= from.change then return false end
  return not isLast or digestOf(snapshotField) == from.snapshot
end

local changes, isLast
if from then changes, isLast = readChanges(from.count) end
if not (from and follows(isLast)) then
  page.snapshot = call('HGET', job, snapshotField) or nil
  bytes = #(page.snapshot or '')
  changes, isLast = readChanges(0)
  -- A snapshot that was taken during the reading is new enough without its changes, so no run can keep a reader going.
  isLast = isLast or from
  from = not isLast and { count = 0, write = write, snapshot = redis.sha1hex(page.snapshot or '') }
end
if not isLast then
  from.count, from.change = from.count + #changes, changes[1] and redis.sha1hex(changes[#changes])
  page.next = from
end
page.changes = changes
return reply(page)
