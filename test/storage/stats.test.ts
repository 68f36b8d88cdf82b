import { HOUR, readNodeStarts, readStats, toStatsRange } from '@drover/engine/stats';
import { expect, it } from 'vitest';
import { fleetOn } from '../scheduling/fleet.js';
import { useFleet } from '../support/fleet.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { now } = useFixture(fleet, 'format-2-stats').fixture;

it.each([3, 72])('stored history of the %i hours before it was written reads as it did', async (hours) => {
  const engine = fleetOn(fleet.redis).engine();
  const range = toStatsRange(now - hours * HOUR, Infinity, now);
  const { points, tasks } = await readStats(engine, await engine.queues.list(), range, undefined);
  const [wait, run] = [{ p50: expect.closeTo(50_000, -4) }, { p50: expect.closeTo(50, -1) }];
  expect(tasks).toMatchObject([{ task: 'send', completed: 180, failed: 20, wait, run }]);
  expect(points.flatMap(({ completed }) => completed || [])).toEqual([90, 90]);
  expect(points.flatMap(({ waiting }) => waiting || [])).toEqual([1]);
  expect(await readNodeStarts(engine, range, 'mail')).toMatchObject([{ name: 'alpha' }]);
});
