--@provides logRelayed wasRelayed
-- The ids that relays have sent lately, in a tenth of the memory that `arrivals` would take.
--
-- Redis packs a set of up to 512 integers, so an id is kept as its digest, and a minute's are spread over many sets:
-- `relay-log:<minute>:<volume>:<digest modulo the volume's sets>`. `relay-log:<minute>` counts them, which gives the volume.
--@use scripts/base prepared/minutes

local function volumeAt(count)
  return count <= 400 and 0 or count <= 3000 and 1 or 2 + math.floor(count / 24000)
end

local function setsIn(volume)
  return math.min(8 ^ volume, 64)
end

local function setKey(minute, volume, index)
  return string.format('%s%s:%d:%d', Key.relayLog, minute, volume, index)
end

-- An id that its caller chose has no digest, and `sent` remembers it. Its minute is random, so it seldom shares a run.
local function logRelayed(ids, digests)
  eachMinute(ids, function(minute, first, last)
    if first == last and not digests[first] then return end
    local volume = volumeAt(call('INCRBY', Key.relayLog .. minute, integer(last - first + 1)))
    call('PEXPIRE', Key.relayLog .. minute, ARRIVALS_LIFE)
    local count, sets, format = setsIn(volume), {}, string.format
    for position = first, last do
      local digest = digests[position] or 0
      local members = sets[digest % count]
      if members then members[#members + 1] = format('%d', digest) else sets[digest % count] = { format('%d', digest) } end
    end
    for index, members in pairs(sets) do
      local key = setKey(minute, volume, index)
      call('SADD', key, unpack(members))
      call('PEXPIRE', key, ARRIVALS_LIFE)
    end
  end)
end

local function wasRelayed(id, digest)
  local minute = minuteOf(id)
  local count = tonumber(call('GET', Key.relayLog .. minute))
  for volume = count and volumeAt(count) or -1, 0, -1 do
    if call('SISMEMBER', setKey(minute, volume, digest % setsIn(volume)), integer(digest)) == 1 then return true end
  end
  return false
end
