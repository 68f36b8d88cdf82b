#!lua flags=allow-oom
-- Raises the namespace to format args.to, unless a live node cannot read that. A repeat is harmless.
-- Returns { from = the format that it had, nodes = the ids of the nodes that stand in the way }.
--@use scripts/base
local from, nodes = tonumber(call('GET', Key.format)) or 1, {}
if from >= args.to then return reply({ from = from, nodes = nodes }) end

for _, id in ipairs(call('ZRANGE', Key.heartbeats, nowText, '+inf', 'BYSCORE')) do
  local report = decodeJson(string.match(call('HGET', Key.nodes, id) or '', '^%d+ (.*)'))
  if report and (tonumber(report.format) or 1) < args.to then nodes[#nodes + 1] = id end
end
if not nodes[1] then call('SET', Key.format, integer(args.to)) end
return reply({ from = from, nodes = nodes })
