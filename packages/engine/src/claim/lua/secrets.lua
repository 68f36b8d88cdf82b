--@provides sealedWith lackedSecret
-- Which secret a task needs, as far as that can be told without reading all of it.
--@use scripts/base

-- The fingerprint of a text that is sealed whole, or nil.
local function sealedWith(text)
  if type(text) ~= 'string' or string.sub(text, 1, #Shared.SEALED_START) ~= Shared.SEALED_START then return nil end
  return string.match(text, '^(%x+)%.', #Shared.SEALED_START + 1)
end

-- For a task that has been claimed before: a fingerprint that is not among args.secrets, or nil. `needs` is its `d.needs`.
-- A handler must not start only to find that it cannot read its checkpoint.
local function lackedSecret(job, needs)
  local function isLacked(fingerprint)
    return fingerprint and not string.find(args.secrets or '', fingerprint, 1, true)
  end
  if isLacked(needs) then return needs end
  -- This worker may write anew whatever needed it.
  if needs then call('HDEL', job, 'd.needs') end
  local ofCheckpoint = args.secrets and sealedWith(call('HGET', job, 'd.checkpoint'))
  return isLacked(ofCheckpoint) and ofCheckpoint or nil
end
