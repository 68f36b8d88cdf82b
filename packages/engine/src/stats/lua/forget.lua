--@provides forgetStats
-- Deletes the pages of a shard's history.
--@use scripts/base stats/pages

local function forgetStats()
  local names, keys = call('ZRANGE', Key.statsNames, '0', '-1'), {}
  names[#names + 1] = ''
  for _, tier in ipairs(TIERS) do
    -- Another shard's clock may be ahead of this one's.
    for _, start in ipairs(pagesBetween(tier, now - tier.life, now + tier.span)) do
      keys[#keys + 1] = backlogKey(tier, start)
      for _, name in ipairs(names) do keys[#keys + 1] = cellsKey(tier, start, name) end
    end
  end
  callMany('UNLINK', nil, keys)
end
