#!lua flags=no-writes
-- Reads the key args.key or, without one, the args.count largest and as many that an operator has changed or a handler holds.
-- Returns a list of { key, held, admitted, limits = JSON of those in force if its group is known, override = JSON,
-- heldUntil }.
--@use scripts/base limits/key-holds limits/keys
local names = { args.key }
if not args.key then
  names = call('ZRANGE', Key.busyKeys, 0, args.count - 1, 'REV')
  for _, key in ipairs(call('HRANDFIELD', Key.keyOverrides, args.count)) do names[#names + 1] = key end
  local onHold = call('ZRANGE', Key.keyHolds, '+inf', '(' .. nowText, 'BYSCORE', 'REV', 'LIMIT', 0, args.count)
  for _, key in ipairs(onHold) do names[#names + 1] = key end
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
      heldUntil = keyHeldUntil(key),
    }
  end
end
return reply(found)
