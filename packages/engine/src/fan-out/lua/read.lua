#!lua flags=no-writes
-- Reads the book args.family from index args.from: up to args.limit children whose letter matches args.pattern, in about
-- args.bytes. Returns false if there is no such book, or { children = { index, letter, outcome or false, … }, next }.
--@use scripts/base fan-out/book
local MAX_PAGES = 200
local book = bookOf(args.family)
if not book then return reply(false) end

local children, bytes = {}, 0
local first = math.floor(args.from / Shared.CHILDREN_PER_PAGE)
local beyond = math.min(book.record.pages, first + MAX_PAGES)
for number = first, beyond - 1 do
  local key = outcomesKey(book, number)
  local hasOutcomes = call('EXISTS', key) == 1
  for place, letter in string.gmatch(statesOf(book, number), '()(' .. args.pattern .. ')') do
    local index, count = number * Shared.CHILDREN_PER_PAGE + place - 1, #children
    if index >= args.from then
      if count >= 3 * args.limit or bytes >= args.bytes then return reply({ children = children, next = index }) end
      local text = hasOutcomes and call('HGET', key, integer(place - 1))
      children[count + 1], children[count + 2], children[count + 3], bytes = index, letter, text, bytes + #(text or '')
    end
  end
end
return reply({ children = children, next = beyond < book.record.pages and beyond * Shared.CHILDREN_PER_PAGE or nil })
