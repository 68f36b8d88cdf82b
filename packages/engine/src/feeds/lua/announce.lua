--@provides announceNews
-- Sends each client one notice, of what this call did to the tasks that it follows.
--@use scripts/base fleet/notify
local BYTES_PER_ITEM = 150

-- Redis drops a subscriber that falls behind. So a client gets NEWS_WINDOW bytes between two of its calls, and past that
-- only word that it must read.
local function send(client, notice)
  local key = Key.follower .. client
  if call('EXISTS', key) == 0 then return end
  local sent = call('INCRBY', key, integer(notice.bytes))
  if sent <= Shared.NEWS_WINDOW then return notify(client, notice) end
  if sent - notice.bytes <= Shared.NEWS_WINDOW then notify(client, { type = 'news', shard = own }) end
end

local function addTo(notice, id, item)
  item.id = id
  notice.news[#notice.news + 1] = item
  notice.bytes = notice.bytes + BYTES_PER_ITEM + (item.bytes or 0)
end

-- `news` has an item by task id.
local function announceNews(news)
  local ids, notices = {}, {}
  for id in pairs(news) do ids[#ids + 1] = id end
  if not ids[1] then return end
  if call('EXISTS', Key.followers) == 0 then return call('HDEL', Key.meta, 'drover.followed') end
  for first = 1, #ids, 1000 do
    for index, clients in ipairs(call('HMGET', Key.followers, unpack(ids, first, math.min(first + 999, #ids)))) do
      local id = ids[first + index - 1]
      if clients then
        for client in string.gmatch(clients, '%S+') do
          notices[client] = notices[client] or { type = 'news', shard = own, news = {}, bytes = 0 }
          addTo(notices[client], id, news[id])
        end
      end
    end
  end
  for client, notice in pairs(notices) do send(client, notice) end
end
