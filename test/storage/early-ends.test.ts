import { expect, it } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { FIXTURE, offer } from './early-ends.js';
import { useFixture } from './stored-fleet.js';

const fleet = useFleet();
const { idOf } = useFixture(fleet, FIXTURE);

it("a run that kept a child's end before it had come to the call takes it there", async () => {
  const [producer, id] = [fleet.producer(), idOf('undone')];
  await fleet.worker({ tasks: [offer] });
  await producer.signal(id, 'start');
  expect(await producer.result(id)).toEqual({ price: 12 });
});
