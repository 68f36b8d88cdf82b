import { expect, test } from 'vitest';
import { extend, HISTORY_SPAN, latestOf, pointsOf, type Interval, type Reading } from '../page/data/history.js';

const node = (id: string, runs: number, runTime: number) => ({ id, name: id, running: 0, runs, runTime, waitTime: 0 });
const queue = (name: string, completed: number, nodes: ReturnType<typeof node>[] = []) => ({
  name,
  totals: { completed, failed: 0 },
  counts: { waiting: 1 },
  nodes,
});
const historyOf = (...readings: Reading[]) =>
  readings.slice(1).reduce<Interval[]>((history, reading, index) => extend(history, readings[index]!, reading), []);

test('rates are per second, for one queue or for all', () => {
  const history = historyOf(
    { at: 0, queues: [queue('a', 100), queue('b', 0)] },
    { at: 2000, queues: [queue('a', 120), queue('b', 6)] },
  );
  expect(pointsOf(history)).toEqual([{ at: 2000, completed: 13, failed: 0, waiting: 2 }]);
  expect(latestOf(history, 'b')?.completed).toBe(3);
});

test('a queue that appears with a past, or whose totals start again, is no burst and no negative rate', () => {
  const history = historyOf(
    { at: 0, queues: [queue('a', 100)] },
    { at: 2000, queues: [queue('a', 0), queue('adopted', 1e6)] },
  );
  expect(latestOf(history)?.completed).toBe(0);
});

test('latency is that of the runs in between, whichever nodes come and go', () => {
  const history = historyOf(
    { at: 0, queues: [queue('a', 0, [node('stays', 10, 9000), node('leaves', 500, 70_000)])] },
    { at: 2000, queues: [queue('a', 0, [node('stays', 14, 9200), node('joins', 80, 1e6)])] },
  );
  expect(latestOf(history)?.runTime).toBe(50);
});

test('a page that stays open keeps a bounded history', () => {
  const readings = Array.from({ length: 2000 }, (_, index) => ({ at: index * 2000, queues: [] }));
  expect(historyOf(...readings)).toHaveLength(HISTORY_SPAN / 2000);
});
