#!lua flags=no-writes
-- Reads the key args.key or, without one, the args.count largest and as many that an operator has changed.
-- Returns a list of { key, held, admitted, limits = JSON of those in force if its group is known, override = JSON }.
--@use scripts/base limits/keys
local names = { args.key }
if not args.key then
  names = call('ZRANGE', Key.busyKeys, 0, args.count - 1, 'REV')
  for _, key in ipairs(call('HRANDFIELD', Key.keyOverrides, args.count)) do names[#names + 1] = key end
end

local found, seen = {}, {}
for _, key in ipairs(names) do
  if not seen[key] then
    seen[key] = true
    found[#found + 1] = {
      key = key,
      held = call('ZCARD', Key.held .. key),
      admitted = call('ZCARD', Key.admitted .. key),
      limits = call('HEXISTS', Key.keyGroups, groupOf(key)) == 1 and cjson.encode(limitsOf(key)) or nil,
      override = call('HGET', Key.keyOverrides, key) or nil,
    }
  end
end
return reply(found)
