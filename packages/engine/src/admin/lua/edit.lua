--@provides editRefusal applyEdit
-- Replaces the input of a task that is being retried. An edit is { revision, data, edits }: see admin/stored-input.ts.
--@use scripts/base runs/retry-step

local function editRefusal(job, edit)
  if wouldGoOn(job) then return 'goes-on' end
  local data, edits = unpack(call('HMGET', job, 'data', 'd.edits'))
  if redis.sha1hex((data or '') .. (edits or '')) ~= edit.revision then return 'edited' end
end

-- The task passes a worker to be keyed again, like one that came with only the text of its key.
local function reopenKey(job)
  local links = decodeJson(call('HGET', job, 'd.links'))
  if not (links and (links.key or links.rawKey)) then return end
  links.key, links.rawKey, links.edited = nil, links.rawKey or string.match(links.key, '\n(.*)'), true
  call('HSET', job, 'd.links', cjson.encode(links))
end

local function applyEdit(job, edit)
  reopenKey(job)
  call('HSET', job, 'data', edit.data, 'd.edits', edit.edits)
  if edit.data == '' then call('HDEL', job, 'data') end
  -- These were made from the old input. A run that starts over would keep what its schema made of it.
  call('HDEL', job, 'd.checkpoint', 'j:input', 'j:input:partial')
  -- Retention takes a task that has started only once to be no larger than its input and result.
  if (tonumber(call('HGET', job, 'ats')) or 0) == 0 then call('HSET', job, 'ats', '1') end
end
