-- Runs one of BullMQ 6's scripts, whose text takes the place of the comment in run(). What it would put in the `wait` of
-- any queue goes to the list that BullMQ 5 too expects it in.
--@use stock/lists

local function redirect(command, key, ...)
  if (command == 'LPUSH' or command == 'RPUSH') and string.sub(key, -5) == ':' .. Name.wait then
    key = gatherList(string.sub(key, 1, -5))
  end
  return redis.call(command, key, ...)
end

local function run(redis)
  --@script
end

return run({ call = redirect, pcall = redis.pcall, error_reply = redis.error_reply })
