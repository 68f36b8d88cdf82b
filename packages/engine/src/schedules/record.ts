import {
  BrokenInstallation,
  type Cipher,
  type UnopenedMarks,
  definedIn,
  parseSeriesRules,
  type Meta,
  type SeriesInfo,
  type SeriesRules,
} from '@drover/core';
import { Viewer } from '../encryption/viewer.js';
import type { Engine } from '../engine.js';
import { priorityFrom } from '../enqueue/new-task.js';
import type { Shard } from '../layout/shards.js';
import { script, type Script } from '../scripts/script.js';
import { readOptions } from '../tasks/stored-options.js';
import { toDate } from '../tasks/task-reader.js';

export interface ScheduleInfo extends SeriesInfo, UnopenedMarks {
  id: string;
  queue: string;
  task: string;
  input: unknown;
  meta: Meta;
  priority: number;
  createdAt: Date;
  /** Absent while it is paused or damaged, and once it has ended. */
  nextRunAt?: Date;
  /** When it reached its `endAt` or `limit`. */
  endedAt?: Date;
  /** It came from `defineSchedule`. */
  declared: boolean;
  /** Why it cannot run, if its record is damaged. */
  error?: string;
}

/** A schedule that was due longer ago than this is overdue. */
export const OVERDUE_AFTER = 5000;

// prettier-ignore
export const INFO_FIELDS = [
  'name', 'task', 'rules', 'data', 'options', 'priority', 'slot', 'runs', 'skipped', 'lastRunAt', 'lastTaskId',
  'createdAt', 'endedAt', 'paused', 'declared',
] as const;

export type StoredSchedule<Field extends string> = { id: string; error?: string } & Partial<Record<Field, string>>;

const read = script<unknown>('schedules/read');

/** `last` is the label to go on after, if the page was full. */
export function readSchedules<Field extends string>(
  engine: Engine,
  shard: Shard,
  fields: readonly Field[],
  which: { ids: string[] } | { after?: string; count: string; prefix?: string },
) {
  type Reply = { now: number; schedules: StoredSchedule<Field>[]; last?: string };
  return engine.run(read as Script<Reply>, shard, { fields, ...which });
}

export function toScheduleInfo(
  cipher: Cipher,
  shard: Shard,
  stored: StoredSchedule<(typeof INFO_FIELDS)[number]>,
): ScheduleInfo {
  let { error } = stored;
  const orDamaged = <Value>(parse: () => Value): Value | undefined => {
    try {
      return parse();
    } catch (failure) {
      if (failure instanceof BrokenInstallation) throw failure;
      error ??= 'Its record cannot be read.';
      return undefined;
    }
  };
  const {
    written,
    bothDays: _,
    ...rules
  }: Partial<SeriesRules> = orDamaged(() => parseSeriesRules(stored.rules ?? '')) ?? {};
  const viewer = new Viewer(cipher);
  const input = orDamaged(() => viewer.value('input', stored.data));
  const meta = orDamaged(
    () => viewer.value('meta', readOptions(stored.options ?? '{}', false).meta) as Meta | undefined,
  );
  const runs = Number(stored.runs) || 0;
  const isSpent = runs >= (rules.limit ?? Infinity) || Number(stored.slot) > (rules.endAt ?? Infinity);

  return definedIn<ScheduleInfo>({
    overlap: 'skip',
    catchUp: 'once',
    ...rules,
    cron: written ?? rules.cron,
    id: stored.id,
    name: stored.name || undefined,
    queue: shard.queue,
    task: stored.task ?? '',
    input,
    meta: meta ?? {},
    priority: priorityFrom(stored.priority),
    startAt: toDate(rules.startAt),
    endAt: toDate(rules.endAt),
    createdAt: toDate(stored.createdAt) ?? new Date(0),
    nextRunAt: stored.paused || stored.endedAt || error || isSpent ? undefined : toDate(stored.slot),
    endedAt: toDate(stored.endedAt),
    lastRunAt: toDate(stored.lastRunAt),
    lastTaskId: stored.lastTaskId,
    paused: stored.paused !== undefined,
    declared: stored.declared !== undefined,
    runs,
    skipped: Number(stored.skipped) || 0,
    error,
    ...viewer.marks,
  }) as ScheduleInfo;
}
