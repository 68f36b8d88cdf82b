import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { definePost, FIXTURE } from './retries.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { idOf, openAdmin } = useFixture(fleet, FIXTURE);

it('runs that were retried, or can go on at their step, do so and keep their tries apart', async () => {
  const admin = openAdmin();
  const ids = ['failed', 'goesOn', 'startsOver'].map(idOf);
  expect(await admin.workflows.timeline(idOf('failed'))).toMatchObject({ failedAt: 'upload', earlier: [] });
  await admin.tasks.retryStep(idOf('failed'));
  const timelines = await Promise.all(ids.map((id) => admin.workflows.timeline(id)));
  expect(timelines.map((timeline) => timeline?.steps.map(({ path }) => path))).toEqual([['draft'], ['draft'], []]);

  let drafts = 0;
  await fleet.worker({ tasks: [definePost(false, () => drafts++)] });
  await Promise.all(ids.map((id) => admin.producer.result(id)));
  expect(drafts).toBe(1);
});
