#!lua flags=no-writes
-- Reads the key args.key or, without one, the args.count largest and as many that an operator has changed.
-- Returns a list of { key, held, admitted, limits = JSON of those in force if its group is known, override = JSON }.
--@use limits/keys
local names = { args.key }
if not args.key then
  names = call('ZRANGE', keyIndexKey, 0, args.count - 1, 'REV')
  for _, key in ipairs(call('HRANDFIELD', own .. 'key-overrides', args.count)) do names[#names + 1] = key end
end

local found, seen = {}, {}
for _, key in ipairs(names) do
  if not seen[key] then
    seen[key] = true
    found[#found + 1] = {
      key = key,
      held = call('ZCARD', own .. 'held:' .. key),
      admitted = call('ZCARD', own .. 'admitted:' .. key),
      limits = call('HEXISTS', own .. 'key-groups', string.match(key, '^[^\n]*')) == 1 and cjson.encode(limitsOf(key)) or nil,
      override = call('HGET', own .. 'key-overrides', key) or nil,
    }
  end
end
return reply(found)
