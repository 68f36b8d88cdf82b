--@provides follow unfollow renewFollower forgetLapsedFollowers
-- Which clients are told of which tasks. A client counts for as long as it renews its key `follower:<client>`.
--@use scripts/base
local FOLLOWER_LIFE = '60000'

local function setFollowers(id, clients)
  if clients == '' then call('HDEL', Key.followers, id) else call('HSET', Key.followers, id, clients) end
end

-- `d.feed` and `noted` have the task's end kept for a watcher that is too slow to read it at once.
local function follow(id, client, hasFeed)
  local clients = call('HGET', Key.followers, id) or ''
  if not string.find(clients, client, 1, true) then setFollowers(id, clients .. ' ' .. client) end
  if not hasFeed then call('HSET', base .. id, 'd.feed', 'end') end
  call('SADD', Key.noted, id)
end

local function unfollow(id, client)
  local clients = call('HGET', Key.followers, id)
  if clients then setFollowers(id, (string.gsub(clients, ' ' .. client, ''))) end
end

-- Call it last. Returns whether the client may have missed a notice since its last call.
local function renewFollower(client)
  local sent = tonumber(call('SET', Key.follower .. client, '0', 'PX', FOLLOWER_LIFE, 'GET'))
  if call('PEXPIRE', Key.followers, FOLLOWER_LIFE) == 1 then
    call('HSETNX', Key.meta, 'drover.followed', '1')
  else
    call('HDEL', Key.meta, 'drover.followed')
  end
  return not sent or sent > Shared.NEWS_WINDOW
end

-- Looks at a few tasks. Takes and returns the cursor of a scan.
local function forgetLapsedFollowers(cursor)
  local page, isLive = call('HSCAN', Key.followers, cursor, 'COUNT', '200'), {}
  for index = 1, #page[2], 2 do
    local clients = string.gsub(page[2][index + 1], ' (%S+)', function(client)
      if isLive[client] == nil then isLive[client] = call('EXISTS', Key.follower .. client) == 1 end
      if not isLive[client] then return '' end
    end)
    if clients ~= page[2][index + 1] then setFollowers(page[2][index], clients) end
  end
  return page[1]
end
