import { createPool, defineWorkflow, type WorkerOptions } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { buildFirstRelease, canBuildFirstRelease, loadRelease } from '../faults/harness/releases.js';
import { reaches, useFleet } from '../support/fleet.js';
import { defineShipping, lines, shipping } from './fixtures/long-runs.js';
import { withJournal } from './interference.js';
import { waking } from './waking.js';

const fleet = useFleet();
const { redis } = fleet;
const shipped = (length: number) => lines(length).map(({ sku }) => `${sku}=${sku}`);
const { jobKey, wake } = waking(redis);

describe('a wake reads about as much of a run of 5,000 elements as of one of 500', { timeout: 60_000 }, () => {
  async function usualWake(length: number) {
    const producer = fleet.producer();
    const id = await producer.enqueue(shipping, lines(length));
    await reaches(producer, id, 'suspended');
    const sizes: number[] = [];
    for (let wakes = 0; wakes < 15; wakes++) sizes.push(await wake(producer, id));
    return sizes.sort((a, b) => a - b)[7]!;
  }

  async function expectLevel(...workers: WorkerOptions[]) {
    for (const options of workers) await fleet.worker(options);
    expect(await usualWake(5000)).toBeLessThan(1.5 * (await usualWake(500)));
  }

  test('on three workers that have middleware', () =>
    expectLevel(...[1, 2, 3].map(() => ({ tasks: [defineShipping()], middleware: [withJournal(() => {})] }))));

  test('in a pool', () => {
    const module = new URL('./fixtures/long-runs.ts', import.meta.url);
    return expectLevel({ pools: [createPool({ name: 'shipping', module, size: 1 })] });
  });
});

test('a worker that has never seen a run reads neither its collection nor its undos', async () => {
  const define = () =>
    defineWorkflow({
      name: 'made',
      steps: (w) => [
        w.iterate('first', () => lines(300), [w.step('book', () => {}, { undo: () => {} })], { concurrency: 100 }),
        w.iterate('second', () => lines(5000), [w.waitFor('go')], { concurrency: 1000 }),
      ],
    });
  const [producer, first] = [fleet.producer(), await fleet.worker({ tasks: [define()] })];
  const id = await producer.enqueue(define(), undefined);
  await reaches(producer, id, 'suspended');
  await first.stop();
  let read = 0;
  const counting = withJournal((journal) => {
    const real = { ...journal };
    const count = (entries: Map<string, string>) => ((read += [...entries].join().length), entries);
    journal.load = () => real.load().then(count);
    journal.read = (keys) => real.read(keys).then(count);
  });
  await fleet.worker({ tasks: [define()], middleware: [counting] });
  await wake(producer, id);
  expect(read).toBeLessThan(15_000);
  expect((await producer.get(id))?.position).toHaveLength(20);
});

test('a run that has ended keeps nothing that was there for its wakes', async () => {
  const [producer, flow] = [fleet.producer(), defineShipping(undefined, 20)];
  await fleet.worker({ tasks: [flow] });
  const id = await producer.enqueue(flow, lines(20));
  await reaches(producer, id, 'suspended');
  const index = async () => (await redis.client.hkeys(jobKey(id))).filter((field) => field.startsWith('j:#'));
  expect(await index()).not.toEqual([]);
  for (let signals = 0; signals < 20; signals++) await producer.signal(id, 'go');
  await producer.result(id);
  expect(await index()).toEqual([]);
});

// CI skips no test: there the build fails, and says why.
test.skipIf(!process.env.CI && !canBuildFirstRelease())(
  'workers of the first release and of this one take turns at one run',
  { timeout: 600_000 },
  async () => {
    const first = await buildFirstRelease().then(() => loadRelease('first'));
    await redis.startAtFormat1();
    const current = defineShipping(undefined, 18);
    const producer = fleet.producer();
    const id = await producer.enqueue(current, lines(25));
    for (let round = 0; round < 5; round++) {
      const options = { ...redis.options, scheduler: false };
      const worker =
        round % 2 === 0
          ? first.createWorker({ ...options, tasks: [defineShipping(first, 18)] })
          : fleet.idleWorker({ tasks: [current] });
      await worker.start();
      await reaches(producer, id, 'suspended');
      for (let signals = 0; signals < 5; signals++) await wake(producer, id);
      await worker.stop();
    }
    expect((await producer.result(id)).shipped.sort()).toEqual(shipped(25).sort());
  },
);
