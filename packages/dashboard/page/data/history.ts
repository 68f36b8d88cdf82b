import type { QueueReport } from '@drover/admin';

/** The part of a queue's report that the charts are made from. */
export type Counters = Pick<QueueReport, 'name' | 'totals' | 'nodes'> & { counts: { waiting: number } };

export interface Reading {
  at: number;
  queues: Counters[];
}

/** What happened between two readings. */
export interface Interval {
  from: number;
  to: number;
  queues: Map<string, Work>;
}

interface Work {
  completed: number;
  failed: number;
  runs: number;
  runTime: number;
  waitTime: number;
  /** At the interval's end. */
  waiting: number;
}

/** Rates are per second. Times are means in milliseconds, absent while nothing runs. */
export interface Point {
  at: number;
  completed: number;
  failed: number;
  waiting: number;
  runTime?: number;
  waitTime?: number;
}

export const HISTORY_SPAN = 15 * 60_000;
/** Nodes report with their heartbeats, so that a single interval may hold two reports or none. */
const SMOOTHING = 3;

export function extend(history: Interval[], before: Reading, after: Reading): Interval[] {
  if (after.at <= before.at) return history;
  const earlier = new Map(before.queues.map((queue) => [queue.name, queue]));
  const queues = new Map(after.queues.map((queue) => [queue.name, between(earlier.get(queue.name) ?? queue, queue)]));
  return [...history.filter(({ to }) => to > after.at - HISTORY_SPAN), { from: before.at, to: after.at, queues }];
}

function between(before: Counters, after: Counters): Work {
  const earlier = new Map(before.nodes.map((node) => [node.id, node]));
  // Node by node, so that one that joins or leaves does not look like work done or undone.
  const growth = (counter: 'runs' | 'runTime' | 'waitTime') =>
    sum(after.nodes, (node) => Math.max(0, node[counter] - (earlier.get(node.id) ?? node)[counter]));
  return {
    completed: Math.max(0, after.totals.completed - before.totals.completed),
    failed: Math.max(0, after.totals.failed - before.totals.failed),
    runs: growth('runs'),
    runTime: growth('runTime'),
    waitTime: growth('waitTime'),
    waiting: after.counts.waiting,
  };
}

/** Of one queue, or of all together. */
export function pointsOf(history: Interval[], queue?: string): Point[] {
  const steps = history.map(({ from, to, queues }) => ({
    from,
    to,
    work: queue === undefined ? [...queues.values()] : [queues.get(queue)].filter((work) => work !== undefined),
  }));
  return steps.map((step, index) => {
    const recent = steps.slice(Math.max(0, index + 1 - SMOOTHING), index + 1);
    const total = (field: keyof Work) => sum(recent, ({ work }) => sum(work, (one) => one[field]));
    const seconds = sum(recent, ({ from, to }) => to - from) / 1000;
    const runs = total('runs');
    return {
      at: step.to,
      completed: total('completed') / seconds,
      failed: total('failed') / seconds,
      waiting: sum(step.work, (one) => one.waiting),
      ...(runs > 0 && { runTime: total('runTime') / runs, waitTime: total('waitTime') / runs }),
    };
  });
}

/** The last of `pointsOf`, without the work of making the others. */
export const latestOf = (history: Interval[], queue?: string) => pointsOf(history.slice(-SMOOTHING), queue).at(-1);

export function sum<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + valueOf(item), 0);
}
