#!lua flags=allow-oom
-- Gives the node args.node up to args.want permits for shard args.shard of args.queue, as the grant args.grant, which
-- expires in args.life milliseconds. The same grant is given only once. Permit n has the id `<grant>:<n>`.
--
-- args.waiting  how many tasks the queue has in line, in all its shards
-- args.places   how many the node could start now, in this call and its next ones
-- args.code     the limit's definition, in case Redis has lost it
-- Returns { count, issuedAt, retryIn = when to ask again if it got fewer than it wanted, wasLost }.
--@use scripts/base shared-limits/budget shared-limits/turns
-- A notice can be missed, so nobody waits longer than this.
local RECHECK = 2000
-- An asker that is later than this has stopped asking.
local LATENESS = 1000

local given = openGrants()[args.grant]
if given then return reply({ count = given.count, issuedAt = given.issuedAt }) end

local wasLost = call('HSETNX', Key.budget, 'code', args.code) == 1
local budget = readBudget()
local room, isByRate, wait = budgetRoom(budget)
local count = shareOf(budget, args.queue, args.want, room, isByRate)

if count > 0 then
  local grant = { count = count, issuedAt = now, expiresAt = now + args.life, queue = args.queue, shard = args.shard }
  call('HSET', Key.grants, args.grant, cmsgpack.pack(grant))
  -- A task that is claimed at the last moment has a whole lease before it.
  for index = 1, count do leasePermit(args.grant .. ':' .. index, args.life + args.lease) end
  countServed(budget, args.queue, count)
end

local retryIn
if count < args.want then
  -- What is left is kept for a rival, who may not come.
  if count < room then wait = math.min(wait, patienceOf(budget)) end
  retryIn = math.max(1, math.min(wait, RECHECK))
end
noteAsker(budget, args.queue, args.waiting > count and { isRefused = retryIn ~= nil,
  want = math.min(args.places, args.waiting - count), expectedBy = now + (retryIn or 0) + LATENESS } or nil)
-- Another may have been refused for this one's sake.
if not retryIn and room > count then wakeAskers(budget, room - count) end
return reply({ count = count, issuedAt = now, retryIn = retryIn, wasLost = wasLost })
