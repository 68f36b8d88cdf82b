import { BrokenInstallation, derivedId, messageOf, parseSeriesRules, planStep, type SeriesStep } from '@drover/core';
import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { pairs, script } from '../scripts/script.js';
import { findEndedTasks, idsOf, type MovedTasks } from './moved.js';
import { OVERDUE_AFTER, type StoredSchedule } from './record.js';

/** What one pass over a shard's due schedules did. Times are on Redis's clock. */
export interface SchedulePass {
  now: number;
  /** Absent if no schedule is waiting for a time. */
  nextDueAt?: number;
  /** The steps that this caller took, and not another scheduler. */
  steps: SeriesStep[];
  /** Schedules that were found unreadable for the first time. */
  damaged: [id: string, why: string][];
  /** The pass stopped at its bound, and left schedules that were due. */
  isFull: boolean;
}

type DueField = 'revision' | 'rules' | 'slot' | 'dueAt' | 'owedUntil' | 'runs' | 'lastRunAt';
type DueSchedule = StoredSchedule<DueField> & { busy: boolean; size: number; moved: MovedTasks };
type Plan = { id: string; revision?: string } & (
  (SeriesStep & { taskIds: string[]; skipped: number; ended: string[] }) | { error: string }
);
type Clock = Pick<SchedulePass, 'now' | 'nextDueAt'>;

const readDue = script<Clock & { due: DueSchedule[]; overdue: number }>('schedules/due');
const advance = script<Clock & { applied: number[]; damaged: string[] }>('schedules/advance');

const SCHEDULES_PER_PASS = 200;
/** What one pass may write, so that it holds Redis up only briefly. */
const BYTES_PER_PASS = 2 * 1024 * 1024;
const BYTES_PER_TASK = 4096;
const MAX_SLOTS_PER_STEP = 100;
const LAST_MOMENT = 10 ** 13 - 1;

/**
 * One bounded pass. Any number of callers may run it at once, and each may die at any point.
 * `onOverdue` is told before the write, so also when a full Redis refuses that.
 */
export async function advanceSchedules(
  engine: Engine,
  shard: Shard,
  onOverdue?: (count: number) => void,
): Promise<SchedulePass> {
  const { due, overdue, ...seen } = await engine.errands.run(readDue, shard, {
    count: String(SCHEDULES_PER_PASS),
    overdueAfter: OVERDUE_AFTER,
    isSharded: shard.count > 1,
  });
  onOverdue?.(overdue);
  if (due.length === 0) return { ...seen, steps: [], damaged: [], isFull: false };

  const ended = await findEndedTasks(
    engine,
    shard,
    due.flatMap(({ moved }) => moved),
  );
  const plans: Plan[] = [];
  let bytes = 0;
  for (const schedule of due) {
    const taskSize = schedule.size + BYTES_PER_TASK;
    const maxSlots = Math.min(MAX_SLOTS_PER_STEP, Math.ceil(BYTES_PER_PASS / taskSize));
    const plan = toPlan(shard, schedule, ended, seen.now, maxSlots);
    plans.push(plan);
    if ('slots' in plan && (bytes += plan.slots.length * taskSize) >= BYTES_PER_PASS) break;
  }
  const { applied, damaged, ...clock } = await engine.run(advance, shard, { plans });
  const steps = applied.map((position) => plans[position] as SeriesStep);
  const isFull = due.length === SCHEDULES_PER_PASS || bytes >= BYTES_PER_PASS;
  return { ...clock, steps, damaged: pairs(damaged), isFull };
}

/**
 * For the testing kit: plans the schedules in `slots` as if they stood at those slots and were looked at on time, at
 * `moment`. Returns the ids of the tasks that it made.
 */
export async function stepSchedules(engine: Engine, shard: Shard, slots: Map<string, number>, moment: number) {
  const everyOne = { now: LAST_MOMENT, count: '-1', overdueAfter: 0, isSharded: shard.count > 1 };
  const due = (await engine.run(readDue, shard, everyOne)).due.filter(({ id }) => slots.has(id));
  const moved = due.flatMap((schedule) => schedule.moved);
  const ended = await findEndedTasks(engine, shard, moved);
  const plans = due.map((schedule) => {
    const onTime = { ...schedule, slot: String(slots.get(schedule.id)), dueAt: String(moment) };
    return toPlan(shard, onTime, ended, moment, MAX_SLOTS_PER_STEP);
  });
  const { applied } = await engine.run(advance, shard, { plans });
  return plans.flatMap((plan, position) => ('taskIds' in plan && applied.includes(position) ? plan.taskIds : []));
}

/** One plain read, for the many queues that never have a schedule. */
export async function hasSchedules(engine: Engine, shard: Shard): Promise<boolean> {
  return (await engine.errands.read('exists', redisKey(shard, 'schedulesDue'))) === 1;
}

function toPlan(shard: Shard, schedule: DueSchedule, endedElsewhere: Set<string>, now: number, maxSlots: number): Plan {
  const { id, revision } = schedule;
  const moved = idsOf(schedule.moved);
  const ended = moved.filter((taskId) => endedElsewhere.has(taskId));
  const busy = schedule.busy || ended.length < moved.length;
  try {
    if (schedule.rules === undefined) throw new Error('it is missing');
    const position = {
      slot: toWhole(schedule.slot),
      dueAt: toWhole(schedule.dueAt),
      owedUntil: toWhole(schedule.owedUntil),
      runs: toWhole(schedule.runs),
      lastRunAt: Number(schedule.lastRunAt) || 0,
      busy,
    };
    const step = planStep(parseSeriesRules(schedule.rules), position, now, maxSlots);
    const taskIds = step.slots.map((slot) => derivedId(shard.idSuffix, `${id} ${slot}`));
    return { id, revision, ...step, taskIds, ended, skipped: step.missed + step.overlapped };
  } catch (error) {
    if (error instanceof BrokenInstallation) throw error;
    return { id, revision, error: `Its record cannot be read: ${messageOf(error)}` };
  }
}

function toWhole(text: string | undefined): number {
  if (/^\d{1,13}$/.test(text ?? '')) return Number(text);
  throw new Error('a number in it is damaged');
}
