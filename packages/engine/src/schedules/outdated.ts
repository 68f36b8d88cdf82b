import { BrokenInstallation, faultOf, parseSeriesRules } from '@drover/core';
import type { Engine } from '../engine.js';
import { readSchedules } from './record.js';

/** A stored schedule that goes on as it ran, though its cron or zone would be refused, or read otherwise, today. */
interface OutdatedSchedule {
  id: string;
  queue: string;
  name?: string;
  task: string;
  reason: string;
}

const FIELDS = ['name', 'task', 'rules', 'endedAt'] as const;
const READ_AT_ONCE = '500';

/** The first `limit` of them, and how many there are. It reads every schedule, without its input. */
export async function findOutdatedSchedules(engine: Engine, limit = 100) {
  const items: OutdatedSchedule[] = [];
  const faults = new Map<string, string | undefined>();
  let total = 0;
  for (const shard of (await engine.queues.list()).flatMap(({ shards }) => shards)) {
    let after: string | undefined;
    do {
      const page = await readSchedules(engine, shard, FIELDS, { after, count: READ_AT_ONCE });
      for (const { id, name, task = '', rules = '', endedAt } of page.schedules) {
        if (!faults.has(rules)) faults.set(rules, faultOfStored(rules));
        const reason = endedAt ? undefined : faults.get(rules);
        if (reason && ++total <= limit) items.push({ id, queue: shard.queue, name: name || undefined, task, reason });
      }
      faults.clear();
      after = page.last;
    } while (after);
  }
  return { items, total };
}

function faultOfStored(rules: string): string | undefined {
  try {
    return faultOf(parseSeriesRules(rules));
  } catch (error) {
    if (error instanceof BrokenInstallation) throw error;
    // It is damaged, which its own `error` says.
    return undefined;
  }
}
