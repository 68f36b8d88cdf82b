#!lua flags=no-writes
-- Reads the blob args.id or, without it, the newest args.count that have the rarest of args.terms, and are older
-- than the serial args.before if it is given. Returns { now, found = { { serial, info, terms }, … } }.
--@use scripts/base
local ids = { args.id }
if not args.id then
  local rarest, fewest
  for _, term in ipairs(args.terms) do
    -- A colon comes right after the digits.
    local count = call('ZLEXCOUNT', Key.blobIndex, '[' .. term, '(' .. term .. ':')
    if not fewest or count < fewest then rarest, fewest = term, count end
  end
  ids = call('ZRANGE', Key.blobIndex, '(' .. rarest .. (args.before or ':'), '[' .. rarest, 'BYLEX', 'REV',
    'LIMIT', 0, args.count)
  for at, entry in ipairs(ids) do ids[at] = string.sub(entry, #rarest + 17) end
end

local found = {}
for _, id in ipairs(ids) do
  local record = decodeJson(call('HGET', Key.blobRecords, id))
  if record then found[#found + 1] = { record.serial, record.info, record.terms } end
end
return reply({ now = now, found = found })
