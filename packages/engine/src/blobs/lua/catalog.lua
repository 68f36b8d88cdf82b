--@provides indexEntries
-- The blobs' records, and the index that finds them. Their content is elsewhere.
--
-- `records` maps an id to its JSON. `index` is ordered by text, and has `<term><serial><id>` for each of a blob's terms.
-- `due` says when the sweep should next look at an id; one with no record is content that is to be deleted.

local function indexEntries(id, record)
  local entries = {}
  for at, term in ipairs(record.terms) do entries[at] = term .. record.serial .. id end
  return entries
end
