import { defineWorkflow } from 'drovermq';
import { expect, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();

test('a signal that the run has no room for is refused, and there is room once one is taken', async () => {
  let open = () => {};
  const flow = defineWorkflow({
    name: 'flow',
    steps: (w) => [
      w.waitFor('item'),
      w.step('busy', () => new Promise<void>((resolve) => (open = resolve))),
      w.waitFor('second', { signal: 'item' }),
      w.waitFor('end'),
    ],
  });
  const producer = fleet.producer();
  const id = await producer.enqueue(flow);
  await Promise.all(Array.from({ length: 10_000 }, () => producer.signal(id, 'item')));
  await fleet.worker({ tasks: [flow] });
  await expect.poll(async () => (await producer.get(id))?.position).toEqual(['busy']);
  await producer.signal(id, 'item');
  await expect(producer.signal(id, 'item')).rejects.toMatchObject({ code: 'TOO_LARGE' });
  open();
  await reaches(producer, id, 'suspended');
  await producer.signal(id, 'end');
  await reaches(producer, id, 'completed');
});
