import type { Engine } from '../engine.js';
import type { StoredQueue } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { addCell } from './cell.js';
import { addFlat, newCounts, summarize, type Counts, type StatsRow } from './counts.js';
import type { StatsRange } from './range.js';

type ShardStats = [
  backlog: [at: number, waiting: number][],
  log: StatsRow[],
  points: [at: number, cell: Uint8Array][],
  sums: [task: string, cell: Uint8Array][],
];

const read = script<ShardStats>('stats/read');
/** Few, so that other clients' calls get their turns, and few replies are in memory at once. */
const QUEUES_AT_ONCE = 4;

/** The history of some queues: step by step for all of them together, and by queue and task name for the whole range. */
export async function readStats(engine: Engine, queues: StoredQueue[], range: StatsRange, task: string | undefined) {
  const { step, from, to } = range;
  const steps = Array.from({ length: (to - from) / step }, () => ({ counts: newCounts(), waiting: 0 }));
  const stepAt = (time: number) => steps[Math.floor((time - from) / step)];

  async function readQueue({ name: queue, shards }: StoredQueue) {
    const byTask = new Map<string, Counts>();
    const countsOf = (name: string) => byTask.get(name) ?? (byTask.set(name, newCounts()).get(name) as Counts);
    const parts = await Promise.all(shards.map((shard) => engine.run(read, shard, { ...range, task })));
    for (const [backlog, log, points, sums] of parts) {
      for (const [at, waiting] of backlog) {
        const point = stepAt(at);
        if (point) point.waiting += waiting;
      }
      for (const [name, minute, flat] of log) {
        const point = stepAt(minute);
        if (!point || name !== (task ?? name)) continue;
        addFlat(point.counts, flat);
        addFlat(countsOf(name), flat);
      }
      for (const [at, cell] of points) addCell(stepAt(at)?.counts as Counts, cell);
      for (const [name, cell] of sums) addCell(countsOf(name), cell);
    }
    const names = [...byTask.keys()].sort((a, b) => a.localeCompare(b));
    return names.map((name) => ({ queue, task: name, ...summarize(countsOf(name)) }));
  }

  const tasks = [];
  for (let at = 0; at < queues.length && steps.length > 0; at += QUEUES_AT_ONCE) {
    tasks.push(...(await Promise.all(queues.slice(at, at + QUEUES_AT_ONCE).map(readQueue))).flat());
  }
  const points = steps.map(({ counts, waiting }, index) => ({
    at: new Date(from + index * step),
    waiting,
    ...summarize(counts),
  }));
  return { points, tasks };
}
