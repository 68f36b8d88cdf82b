import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { FIXTURE } from './edits.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { idOf, openAdmin } = useFixture(fleet, FIXTURE);

it('an edited task keeps its old input and its stamped log, and can be edited again', async () => {
  const admin = openAdmin();
  await admin.tasks.retry(idOf('edited'), { input: 'right' });
  const line = { text: 'looking', at: expect.any(Date), attempt: 1 };
  const task = await admin.tasks.get(idOf('edited'));
  expect(task).toMatchObject({ input: 'right', logs: ['looking', 'looking'], logLines: [line, line] });
  expect(task?.history.flatMap(({ input }) => input ?? [])).toEqual([new Date(5), 'wrong']);
});
