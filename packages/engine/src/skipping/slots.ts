import { parseSeriesRules, type SeriesRules } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { stepSchedules } from '../schedules/advance.js';
import { readSchedules } from '../schedules/record.js';
import { attempt } from '../tasks/task-reader.js';
import { releaseEarly } from './tasks.js';

/** A schedule that has not ended and is not damaged, as it is stored. */
export interface LiveSchedule {
  id: string;
  shard: Shard;
  /** Its name, or its task's. */
  label: string;
  rules: SeriesRules;
  slot: number;
  runs: number;
  paused: boolean;
  /** It changes if the schedule is made anew, or is given another period. */
  timing: string;
  /** When it was last written, on Redis's clock. */
  changedAt: number;
}

// prettier-ignore
const FIELDS = ['name', 'task', 'rules', 'slot', 'runs', 'paused', 'endedAt', 'createdAt', 'period', 'revision'] as const;

export async function readLiveSchedules(engine: Engine, shard: Shard): Promise<LiveSchedule[]> {
  const live: LiveSchedule[] = [];
  let after: string | undefined;
  do {
    const { now, schedules, last } = await readSchedules(engine, shard, FIELDS, { after, count: '1000' });
    for (const { id, name, task = '', slot, runs, paused, endedAt, error, ...stored } of schedules) {
      const rules = attempt(() => parseSeriesRules(stored.rules ?? ''));
      if (!rules || endedAt || error || !Number(slot)) continue;
      live.push({
        id,
        shard,
        label: name || task,
        rules,
        slot: Number(slot),
        runs: Number(runs),
        paused: paused !== undefined,
        timing: `${stored.createdAt} ${stored.period}`,
        changedAt: Math.min(Number(stored.revision), now),
      });
    }
    after = last;
  } while (after);
  return live;
}

/** Does for these schedules what a leader would at `moment`, had they stood at these slots. Returns how many tasks it made. */
export async function fireEarly(engine: Engine, shard: Shard, slots: Map<string, number>, moment: number) {
  const taskIds = await stepSchedules(engine, shard, slots, moment);
  if (taskIds.length > 0) await releaseEarly(engine, shard, taskIds, true);
  return taskIds.length;
}
