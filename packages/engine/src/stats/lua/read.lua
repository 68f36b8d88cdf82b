#!lua flags=no-writes
-- A shard's history from args.from to just before args.to, in steps of args.step, for args.task or for all names.
-- Returns { backlog = { { at, waiting }, … }, the log's rows, { { at, cell }, … }, { { name, cell }, … } }.
-- The cells of a name add up to its whole range. Only a queue's first shard has more than a backlog.
--@use scripts/base stats/pages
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
local backlog, points, sums = {}, {}, {}
for _, start in ipairs(pages) do
  local seen = call('HGETALL', backlogKey(tier, start))
  for at = 1, #seen, 2 do backlog[#backlog + 1] = { start + seen[at] * tier.step, tonumber(seen[at + 1]) } end

  if names[1] then
    local cells, from = readSteps(start, args.task or '')
    for index, cell in ipairs(cells) do appendCell(points, from + (index - 1) * tier.step, cell) end
  end
  local isWhole = start >= args.from and start + tier.span <= args.to
  for _, name in ipairs(names) do
    local cells = isWhole and call('LRANGE', cellsKey(tier, start, name), '0', '0') or readSteps(start, name)
    for _, cell in ipairs(cells) do appendCell(sums, name, cell) end
  end
end
return packList({ cmsgpack.pack(backlog), packList(call('LRANGE', Key.statsLog, '0', '-1')), packList(points), packList(sums) })
