--@provides countCrash crashesInARow markTrial
-- What is held against a task that keeps losing its worker. worker/running/suspect-trials.ts has the other half.
--
-- `d.lost` goes past SUSPECT_FROM only by crashes while the task ran alone. Whatever fails a task or a workflow's step for
-- a higher count therefore never hits one that was only nearby. The sizes of the groups that it ran in are in `d.groups`.
--@use scripts/base

local function groupsOf(job)
  return decodeJson(call('HGET', job, 'd.groups')) or {}
end

-- Returns its `d.lost`, and whether it ran alone.
local function countCrash(job)
  local ranAlone = call('HDEL', job, 'd.alone') == 1
  local lost = tonumber(call('HGET', job, 'd.lost')) or 0
  if ranAlone or lost < Shared.SUSPECT_FROM then lost = call('HINCRBY', job, 'd.lost', '1') end
  return lost, ranAlone
end

local function crashesInARow(job, lost)
  return lost + #groupsOf(job)
end

-- A suspect is about to start, with nothing else in its worker but the rest of a group of `size`.
local function markTrial(job, size)
  if size == 1 then return call('HSET', job, 'd.alone', '1') end
  local groups = groupsOf(job)
  groups[#groups + 1] = size
  -- One lower, since a worker of the first release counts every lost lease that it finds.
  call('HSET', job, 'd.groups', cjson.encode(groups), 'd.lost', integer(Shared.SUSPECT_FROM - 1))
  call('HDEL', job, 'd.alone')
end
