import { expect, test } from 'vitest';
import { newPool } from '../../packages/pool/test/support.js';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const module = new URL('./fixtures/sizes.js', import.meta.url);
const MIB = 1024 * 1024;

test('the results of a batch cross the channel in parts, each to its own task', async () => {
  const producer = fleet.producer();
  const sizes = [2 * MIB, -1, MIB, 3, MIB + 1];
  const ids = await producer.enqueueMany('make', sizes, { queue: 'default', attempts: 1 });
  await fleet.worker({ pools: [newPool({ module, size: 1 })] });
  const lengthOf = (id: string) =>
    producer.result(id).then(
      (text) => text.length,
      () => -1,
    );
  expect(await Promise.all(ids.map(lengthOf))).toEqual(sizes);
});

test('a workflow reads an inbox and a journal that are larger than one message may be', async () => {
  const producer = fleet.producer();
  const sizes = Array.from({ length: 10 }, (_, index) => 7.5 * MIB + index);
  const id = await producer.enqueue('gather', sizes.length, { queue: 'default' });
  for (const size of sizes) await producer.signal(id, 'part', 'x'.repeat(size));
  await fleet.worker({ pools: [newPool({ module, size: 1 })] });
  await reaches(producer, id, 'suspended');
  await producer.signal(id, 'go');
  expect(await producer.result(id)).toEqual({ lengths: sizes });
});
