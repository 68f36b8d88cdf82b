--@provides TIERS cellsKey backlogKey expirePage pagesBetween
-- Where history is kept. A tier has a value for each `step`, in pages of one `span`, each of which expires as a whole.
--@use scripts/base

local TIERS = {
  { step = 60000, span = 3600000, life = Shared.MINUTES_LIFE },
  { step = 3600000, span = 86400000, life = Shared.HOURS_LIFE },
}

-- A list of cells: the sum of the page, and then its steps. The name '' has the sums of all names.
local function cellsKey(tier, start, name)
  return Key.statsPage .. integer(tier.step) .. ':' .. integer(start) .. ':' .. name
end

-- A hash, by the step's place in the page.
local function backlogKey(tier, start)
  return Key.backlogPage .. integer(tier.step) .. ':' .. integer(start)
end

local function expirePage(key, tier, start)
  call('PEXPIRE', key, integer(start + tier.span + tier.life - now))
end

-- The starts of the pages that have a step from `from` to just before `to`.
local function pagesBetween(tier, from, to)
  local starts = {}
  for start = from - from % tier.span, to - 1, tier.span do starts[#starts + 1] = start end
  return starts
end
