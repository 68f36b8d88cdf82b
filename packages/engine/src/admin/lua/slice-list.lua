#!lua flags=no-writes
-- Up to args.count ids from `wait`, the list of other clients' jobs, after the args.offset that are served first.
-- args.id, if given, was the last of those. Workers have since moved it closer to the end, or taken it and all before it.
-- Returns { offset = as corrected, ids = newest first }.
--@use base
local MAX_SEARCH = 100000
local waitKey, offset = base .. 'wait', args.offset

if args.id and call('LINDEX', waitKey, -offset) ~= args.id then
  local index = call('LPOS', waitKey, args.id, 'RANK', -1, 'MAXLEN', math.min(offset, MAX_SEARCH))
  if index then offset = call('LLEN', waitKey) - index elseif offset <= MAX_SEARCH then offset = 0 end
end
local length = call('LLEN', waitKey)
local ids = offset < length and call('LRANGE', waitKey, math.max(0, length - offset - args.count), length - offset - 1) or {}
return reply({ offset = offset, ids = ids })
