import { expect, test } from 'vitest';
import { createPace } from '../page/data/pace.js';
import { throughputOf, withReading, type Reading } from '../page/data/throughput.js';

function rateAfter(...totals: [at: number, completed: number][]) {
  const readings = totals.map(([at, completed]) => ({ at, queues: [{ name: 'q', totals: { completed, failed: 0 } }] }));
  return throughputOf(readings.reduce<Reading[]>(withReading, []), 'q');
}

test('throughput is that of the last few seconds', () => {
  expect(rateAfter([0, 0], [2000, 900], [4000, 920], [6000, 940], [8000, 960])).toBe(10);
});

test('there is none over too short or long a time, and a queue that was made anew has none below zero', () => {
  expect(rateAfter([0, 0], [200, 50])).toBeUndefined();
  expect(rateAfter([0, 0], [3_600_000, 50])).toBeUndefined();
  expect(rateAfter([0, 500], [2000, 3])).toBe(0);
});

test('readings grow rarer while answers stay slow, up to a limit', () => {
  const pauses = [20, 900, 20, 400, 400, 5000, 5000, 20].map(createPace(2000));
  expect(pauses).toEqual([2000, 2000, 2000, 2000, 6000, 6000, 20_000, 2000]);
});
