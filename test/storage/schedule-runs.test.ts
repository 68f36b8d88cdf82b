import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { useFixture } from './stored-fleet.js';

const { fixture, tasks, openAdmin } = useFixture(useFleet(), 'format-2-schedule-runs');

it("a schedule's stored runs are shown, behind a new one", async () => {
  const { schedules } = openAdmin();
  const id = await schedules.runNow(fixture.schedule);
  expect((await schedules.get('yearly'))?.recentRuns).toMatchObject([{ id }, tasks.second, tasks.first]);
});
