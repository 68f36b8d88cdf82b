import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { collect, outputs } from '../watch/watching.js';
import { drafting, FIXTURE } from './output.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { fixture, idOf } = useFixture(fleet, FIXTURE);

it('output keeps its values, its cut and the end of a removed task, and an old cursor still holds', async () => {
  const producer = fleet.producer();
  const [chatty, removed] = await Promise.all([
    collect(producer.watch(idOf('chatty'))),
    collect(producer.watch(fixture.removed, { after: fixture.cursor })),
  ]);
  expect(chatty).toMatchObject([
    { value: new Date(5), attempt: 1, run: 1 },
    { reason: 'limit' },
    { state: 'completed' },
  ]);
  expect(removed).toMatchObject([{ value: 'b' }, { progress: 2 }, { state: 'failed', error: { message: 'No.' } }]);
});

it('a run adds to the output of its earlier turns', async () => {
  const [producer, id] = [fleet.producer(), idOf('drafting')];
  await fleet.worker({ tasks: [drafting] });
  await producer.signal(id, 'go');
  expect(outputs(await collect(producer.watch(id)))).toMatchObject([
    { value: 'before', path: 'draft' },
    { value: 'after', path: 'send' },
  ]);
});
