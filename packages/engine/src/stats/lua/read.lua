#!lua flags=no-writes
-- A shard's history from args.from to just before args.to, in steps of args.step, for args.task or for all names.
-- Returns { backlog = { { at, waiting }, … }, the log's rows, { { at, cell }, … }, { { name, cell }, … } }.
-- The cells of a name add up to its whole range. Workers write to a queue's first shard, and a sweep to its own.
--@use scripts/base stats/backlog stats/pages
local tier = args.step == TIERS[1].step and TIERS[1] or TIERS[2]
local pages = pagesBetween(tier, args.from, args.to)

-- cmsgpack would send a cell as text, so the reply is put together here.
local function sized(marker, size, content)
  local floor = math.floor
  return string.char(marker, floor(size / 2 ^ 24), floor(size / 2 ^ 16) % 256, floor(size / 256) % 256, size % 256) .. content
end

local function packList(packed)
  return sized(0xdd, #packed, table.concat(packed))
end

local function appendCell(list, label, cell)
  if cell ~= '' then list[#list + 1] = '\146' .. cmsgpack.pack(label) .. sized(0xc6, #cell, cell) end
end

-- The cells of a page's steps that are in the range, and the time of the first.
local function readSteps(start, name)
  local from, to = math.max(args.from, start), math.min(args.to, start + tier.span)
  local first, last = 1 + (from - start) / tier.step, (to - start) / tier.step
  return call('LRANGE', cellsKey(tier, start, name), integer(first), integer(last)), from
end

local names = args.task and { args.task } or call('ZRANGE', Key.statsNames, integer(args.from), '+inf', 'BYSCORE')
local backlog, places, points, sums = {}, {}, {}, {}

local function raiseBacklog(_, time, waiting)
  local at = time - time % tier.step
  if at < args.from or at >= args.to then return end
  places[at] = places[at] or #backlog + 1
  backlog[places[at]] = { at, math.max(waiting, backlog[places[at]] and backlog[places[at]][2] or 0) }
end

lookAtBacklog({ tier }, raiseBacklog)
for _, start in ipairs(pages) do
  local seen = call('HGETALL', backlogKey(tier, start))
  for at = 1, #seen, 2 do raiseBacklog(tier, start + seen[at] * tier.step, tonumber(seen[at + 1])) end

  if names[1] then
    local cells, from = readSteps(start, args.task or '')
    for index, cell in ipairs(cells) do appendCell(points, from + (index - 1) * tier.step, cell) end
  end
  local isWhole = start >= args.from and math.min(start + tier.span, now + 1) <= args.to
  for _, name in ipairs(names) do
    local cells = isWhole and call('LRANGE', cellsKey(tier, start, name), '0', '0') or readSteps(start, name)
    for _, cell in ipairs(cells) do appendCell(sums, name, cell) end
  end
end
return packList({ cmsgpack.pack(backlog), packList(call('LRANGE', Key.statsLog, '0', '-1')), packList(points), packList(sums) })
