#!lua flags=allow-oom
-- Closes the inbox of run args.id, which has been copied to shard number args.to: deliver.lua now sends senders there.
-- Returns a page of the messages after number args.after, oldest first. The run has not begun, so it has taken none.
--@use scripts/base
local MAX_MESSAGES = 500
local job, messages, bytes = base .. args.id, {}, 0
if call('EXISTS', job) == 0 then return reply(messages) end
call('HSET', job, 'd.movedTo', integer(args.to))
while #messages < MAX_MESSAGES do
  local message = call('HGET', job, 'm:' .. integer(args.after + #messages + 1))
  bytes = bytes + #(message or '')
  if not message or messages[1] and bytes > Shared.MAX_CALL_BYTES then break end
  messages[#messages + 1] = message
end
return reply(messages)
