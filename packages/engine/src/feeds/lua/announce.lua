--@provides announceNews
-- Sends each client one notice, of what this call did to the tasks that it follows.
--@use scripts/base fleet/notify
local BYTES_PER_ITEM = 150

-- Redis drops a subscriber that falls behind. So a client gets NEWS_WINDOW bytes between two of its calls, and past that
-- only word that it must read.
local function sendWithinWindow(client, notice)
  local key = Key.follower .. client
  if call('EXISTS', key) == 0 then return end
  local sent = call('INCRBY', key, integer(notice.bytes))
  if sent <= Shared.NEWS_WINDOW then return notify(client, notice) end
  if sent - notice.bytes <= Shared.NEWS_WINDOW then notify(client, { type = 'news', shard = own }) end
end

local function addTo(notice, item)
  notice.news[#notice.news + 1] = item
  notice.bytes = notice.bytes + BYTES_PER_ITEM + (item.bytes or 0)
end

-- `ids.items` has, at the same places, what to send in place of a bare word of change.
local function announceNews(ids)
  local notices = {}
  if not ids[1] then return end
  if call('EXISTS', Key.followers) == 0 then return call('HDEL', Key.meta, 'drover.followed') end
  for first = 1, #ids, 1000 do
    for index, clients in ipairs(call('HMGET', Key.followers, unpack(ids, first, math.min(first + 999, #ids)))) do
      if clients then
        local item = ids.items[first + index - 1] or { id = ids[first + index - 1], changed = true }
        for client in string.gmatch(clients, '%S+') do
          notices[client] = notices[client] or { type = 'news', shard = own, news = {}, bytes = 0 }
          addTo(notices[client], item)
        end
      end
    end
  end
  for client, notice in pairs(notices) do sendWithinWindow(client, notice) end
end
