import { openRelayPort, type Prepared } from 'drovermq';
import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { encryption, FIXTURE, INPUT, OUTBOX, post } from './prepared.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { fixture, idOf } = useFixture(fleet, FIXTURE);

it('stored records are sent and run', async () => {
  const [producer, unsent] = [fleet.producer({ encryption }), fixture.unsent as Prepared[]];
  await fleet.worker({ tasks: [post], encryption });
  const ids = await producer.enqueuePrepared(unsent.map(({ record }) => record));
  expect(ids).toEqual(unsent.map(({ id }) => id));
  for (const id of ids) expect(await producer.result(id)).toEqual({ input: INPUT, meta: { by: 'ann' } });
});

it('what was dequeued, relayed or absorbed still is', async () => {
  const producer = fleet.producer();
  const { early, dequeued, relayed, absorbed } = fixture;
  const port = openRelayPort(producer, OUTBOX);
  expect(await port.remembered()).toEqual([relayed.id]);
  const outcomes = await port.begin().send([early, dequeued, relayed].map(({ record }) => ({ record, age: 0 })));
  expect(outcomes).toEqual([early, dequeued, relayed].map(({ id }) => ({ status: 'sent', id })));
  for (const { id } of [early, dequeued, relayed]) expect(await producer.get(id)).toBeUndefined();
  await expect(producer.result(dequeued.id)).rejects.toMatchObject({ code: 'TASK_CANCELLED' });
  expect((await producer.get(absorbed.id))?.id).toBe(idOf('holder'));
});
