import { Readable } from 'node:stream';
import { createAdmin, defineTask } from 'drovermq';
import { expect, it, onTestFinished } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { RICH } from './definitions.js';
import { defineOrder, echo, FIXTURE, META, NEWER, nodes, note, OLDER, resumable } from './sealed.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { fixture, idOf } = useFixture(fleet, FIXTURE);
const encryption = { secrets: [NEWER, OLDER] };

function openAdmin() {
  const admin = createAdmin({ ...fleet.redis.options, encryption });
  onTestFinished(() => admin.close());
  return admin;
}

it('records that two secrets have sealed read whole', async () => {
  const { producer, blobs, singletons } = openAdmin();
  const get = (name: string) => producer.get(idOf(name));
  expect(await get('completed')).toMatchObject({ input: RICH, meta: META, result: [RICH, META] });
  const error = { message: 'boom', cause: { message: 'cause', errors: [{ message: 'inner' }] } };
  expect(await get('retrying')).toMatchObject({ progress: 0.5, logs: ['halfway'], error, history: [{ error }] });
  expect(await get('printed')).toMatchObject({ stdout: `${'x'.repeat(3000)}end`, stderr: 'warning' });
  expect(await get('owing')).toMatchObject({ error: { message: 'no truck' }, notUndone: ['charge: no refund'] });
  expect(await get('cancelled')).toMatchObject({ error: { message: 'sold out' } });
  expect(await Readable.from(producer.children(idOf('fan-out'))).toArray()).toMatchObject([
    { result: 2 },
    { error: { message: 'not positive' } },
  ]);
  expect(await producer.get(fixture.schedule)).toMatchObject({ input: RICH, meta: META });
  expect(await blobs.text('report.txt', { user: 7 })).toBe('content');
  expect(await singletons.list()).toContainEqual(expect.objectContaining({ lastError: 'late' }));
});

it('tasks, runs, schedules and hand-offs go on from them', async () => {
  const { producer, tasks, schedules } = openAdmin();
  const [undone, notes]: unknown[][] = [[], []];
  const noting = defineTask({ name: note.name, queue: note.queue, run: (input) => (notes.push(input), input) });
  await fleet.worker({ encryption, tasks: [echo, resumable, nodes, noting, defineOrder(false, undone)] });

  await tasks.runNow(idOf('retrying'));
  expect(await producer.result(idOf('retrying'))).toBe('half');
  const events = await Readable.from(producer.watch(idOf('retrying'))).toArray();
  expect(events).toContainEqual(expect.objectContaining({ type: 'output', value: 'first' }));
  expect(await producer.result(idOf('nodes'))).toEqual({ heard: ['older', 'newer'] });
  expect(await producer.result(idOf('calling'))).toEqual(['receipt', 'called']);
  expect(await producer.result(await schedules.runNow(fixture.schedule))).toEqual([RICH, META]);
  await expect.poll(() => notes).toContainEqual(expect.objectContaining({ id: fixture.abandoned, meta: META }));

  await tasks.retry(idOf('owing'));
  expect((await reaches(producer, idOf('owing'), 'failed')).needsAttention).toBeFalsy();
  expect(undone).toEqual(['receipt']);
});
