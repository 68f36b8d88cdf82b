--@provides renewLog logRoom logOpensAt logStarts unlogStart
-- When tasks started, for a rate limit { max, per } that holds in any span of `per`.
--
-- A log is a MessagePack list, oldest first, with three numbers for each entry: the time of its first start, that of its
-- last, and how many there were. An entry counts until its last start is `per` old, so merging starts can only delay
-- later ones, by a hundredth of `per` at most. That keeps a log to about a hundred entries, whatever the limit.
--@use scripts/base
local startLogs = {}

-- The entries that still count are in `entries`, and their sum in `used`.
local function openLog(key, per)
  if startLogs[key] then return startLogs[key] end
  local packed = call('GET', key)
  local stored, entries, used = packed and cmsgpack.unpack(packed) or {}, {}, 0
  for at = 1, #stored, 3 do
    if stored[at + 1] + per >= now then
      local size = #entries
      entries[size + 1], entries[size + 2], entries[size + 3] = stored[at], stored[at + 1], stored[at + 2]
      used = used + stored[at + 2]
    end
  end
  startLogs[key] = { entries = entries, used = used, per = per }
  return startLogs[key]
end

-- Makes a log last as long as a changed `per` needs it.
local function renewLog(key, per)
  openLog(key, per).isChanged = true
end

-- How many more may start and, if none, the milliseconds until the oldest entry stops counting.
local function logRoom(key, limit)
  local log = openLog(key, limit.per)
  if log.used < limit.max then return limit.max - log.used end
  return 0, (log.entries[2] or now) + limit.per + 1 - now
end

-- When a full log has room again. That takes more than its oldest entry if the limit has been lowered.
local function logOpensAt(key, limit)
  local log = openLog(key, limit.per)
  local used = log.used
  for at = 1, #log.entries, 3 do
    used = used - log.entries[at + 2]
    if used < limit.max then return log.entries[at + 1] + limit.per + 1 end
  end
  return now + limit.per
end

local function logStarts(key, limit, count)
  local MAX_ENTRIES = 100
  local log = openLog(key, limit.per)
  local entries, size = log.entries, #log.entries
  local width = limit.max <= MAX_ENTRIES and 0 or limit.per / MAX_ENTRIES
  if size > 0 and now - entries[size - 2] <= width then
    entries[size - 1], entries[size] = math.max(entries[size - 1], now), entries[size] + count
  else
    entries[size + 1], entries[size + 2], entries[size + 3] = now, now, count
  end
  log.used, log.isChanged = log.used + count, true
end

-- Takes back one start that was logged at `time`. Returns whether there was one.
local function unlogStart(key, limit, time)
  local log = openLog(key, limit.per)
  local entries = log.entries
  for at = #entries - 2, 1, -3 do
    if entries[at] <= time and time <= entries[at + 1] then
      entries[at + 2], log.used, log.isChanged = entries[at + 2] - 1, log.used - 1, true
      if entries[at + 2] == 0 then for _ = 1, 3 do table.remove(entries, at) end end
      return true
    end
  end
end

flushers[#flushers + 1] = function()
  for key, log in pairs(startLogs) do
    local last = log.entries[#log.entries - 1]
    if log.isChanged and last then
      call('SET', key, cmsgpack.pack(log.entries), 'PXAT', integer(last + log.per + 1))
    elseif log.isChanged then
      call('DEL', key)
    end
  end
end
