import type { QueueReport } from '@drover/admin';

export interface Reading {
  at: number;
  queues: Pick<QueueReport, 'name' | 'totals'>[];
}

const SPAN = 6000;
/** A rate over a shorter time, as after an operator's change, would be noise. */
const SHORTEST_SPAN = 1000;
/** A rate over a longer time, as when the tab was hidden, is not that of now. */
const LONGEST_SPAN = 60_000;

/** The readings of the last few seconds, and the one before them. */
export function withReading(readings: Reading[], latest: Reading): Reading[] {
  const earlier = readings.filter(({ at }) => at < latest.at && at >= latest.at - LONGEST_SPAN);
  const first = earlier.findLastIndex(({ at }) => at <= latest.at - SPAN);
  return [...earlier.slice(Math.max(first, 0)), latest];
}

/** The tasks that a queue completes in a second, now. */
export function throughputOf(readings: Reading[], queue: string): number | undefined {
  const totals = readings.flatMap(({ at, queues }) =>
    queues.filter(({ name }) => name === queue).map(({ totals: { completed } }) => ({ at, completed })),
  );
  const [first, last] = [totals[0], totals.at(-1)];
  if (!first || !last || last.at - first.at < SHORTEST_SPAN) return undefined;
  return (Math.max(0, last.completed - first.completed) * 1000) / (last.at - first.at);
}
