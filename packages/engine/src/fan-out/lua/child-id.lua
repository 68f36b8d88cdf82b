--@provides mayBeChild
-- One in 64 of other tasks passes too. See child-ids.ts.

local function mayBeChild(id)
  return string.byte(id, 25) == 102 and string.byte(id, 20) == 98
end
