import { createPool, defineTask, defineWorkflow } from 'drovermq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { buildFirstRelease, canBuildFirstRelease, loadRelease } from '../faults/harness/releases.js';
import { reaches, useFleet } from '../support/fleet.js';
import { defineTally, lines, tally } from './fixtures/long-runs.js';
import { withJournal } from './interference.js';
import { waking } from './waking.js';

vi.setConfig({ testTimeout: 120_000 });

const fleet = useFleet();
const { redis } = fleet;
const { jobKey, bytesRead, wake } = waking(redis);

async function journalOf(id: string) {
  return Object.entries(await redis.client.hgetall(jobKey(id))).filter(([field]) => field.startsWith('j:'));
}

test('three workers take turns at a run, and read it whole only when new to it or over 32 turns behind', async () => {
  // A copy of the journal belongs to a definition, and so outlasts a worker here as it would last in an idle one.
  const definitions = { a: defineTally('a'), b: defineTally('b'), c: defineTally('c') };
  const shifts = [
    ['a', 5, 'whole'],
    ['b', 1, 'whole'],
    ['c', 1, 'whole'],
    ['a', 1, 'changes'],
    ['b', 1, 'changes'],
    ['c', 31, 'changes'],
    // Since their last turns, a has missed 32 and b then 33.
    ['a', 2, 'changes'],
    ['b', 1, 'whole'],
    ['c', 1, 'changes'],
    ['b', 1, 'changes'],
  ] as const;
  const expected = shifts
    .flatMap(([label, wakes]) => Array(wakes).fill(label))
    .map((label, n) => `${n} ${label} ${-n}`);
  const producer = fleet.producer();
  const id = await producer.enqueue(tally, expected.length);
  const first = await fleet.worker({ tasks: [tally] });
  await reaches(producer, id, 'suspended');
  await first.stop();

  let sent = 0;
  for (const [label, wakes, reads] of shifts) {
    let loads = 0;
    const counting = withJournal((journal) => {
      const { load } = journal;
      journal.load = () => (loads++, load());
    });
    const worker = await fleet.worker({ tasks: [definitions[label]], middleware: [counting] });
    for (let count = 0; count < wakes; count++) await wake(producer, id, String(-sent++));
    await worker.stop();
    expect(loads, `worker ${label}, after ${sent} wakes`).toBe(reads === 'whole' ? 1 : 0);
  }
  const { state, result, trace } = (await producer.get(id))!;
  expect({ state, result }).toEqual({ state: 'completed', result: expected });
  // A wait that an old copy still had as open would be dropped at the end.
  expect([...new Set(trace?.map(({ status }) => status))]).toEqual(['completed']);
});

test('in a pool, a late wake reads about as much as an early one, and the run gets its values', async () => {
  const module = new URL('./fixtures/long-runs.ts', import.meta.url);
  await fleet.worker({ pools: [createPool({ name: 'tally', module, size: 1 })] });
  const producer = fleet.producer();
  const id = await producer.enqueue(tally, 100);
  await reaches(producer, id, 'suspended');
  const sizes: number[] = [];
  for (let n = 0; n < 100; n++) sizes.push(await wake(producer, id, n));
  const usual = (some: number[]) => some.sort((a, b) => a - b)[7]!;
  expect(usual(sizes.slice(-15))).toBeLessThan(1.5 * usual(sizes.slice(0, 15)));
  expect(await producer.result(id)).toEqual(lines(100).map(({ sku }) => `${sku} pool ${sku}`));
});

test('on one worker, a run of 300 steps that each suspend reads about as much for each as one of 30', async () => {
  const echo = defineTask({ name: 'echo', run: (line: unknown) => line });
  const calling = defineWorkflow({
    name: 'calling',
    async run(length: number, flow) {
      for (const line of lines(length)) await flow.call(`echo ${line.sku}`, echo, line);
    },
  });
  // With one slot, a child cannot end before its parent is suspended.
  const worker = await fleet.worker({ tasks: [calling, echo], concurrency: 1 });
  const [producer, starts] = [fleet.producer(), worker.seen('task:started')];
  async function bytesPerStep(length: number) {
    const before = await bytesRead();
    const id = await producer.enqueue(calling, length);
    await producer.result(id);
    expect(starts.filter((start) => start.id === id).length).toBeGreaterThan(length);
    return ((await bytesRead()) - before) / length;
  }
  await bytesPerStep(5);
  expect(await bytesPerStep(300)).toBeLessThan(1.5 * (await bytesPerStep(30)));
});

test('a worker that is new to a run reads its journal once, and not again at the next wake', async () => {
  const define = () =>
    defineWorkflow({
      name: 'heavy',
      async run(_, flow) {
        for (const { sku } of lines(200)) await flow.step(`fill ${sku}`, () => 'x'.repeat(2000));
        for (const round of [1, 2, 3]) await flow.waitFor(`go ${round}`, { signal: 'go' });
      },
    });
  const [producer, first] = [fleet.producer(), await fleet.worker({ tasks: [define()] })];
  const id = await producer.enqueue(define(), undefined);
  await reaches(producer, id, 'suspended');
  await first.stop();
  await fleet.worker({ tasks: [define()] });
  const size = (await journalOf(id)).flat().join('').length;
  const cold = await wake(producer, id);
  expect(cold).toBeGreaterThan(0.95 * size);
  expect(cold).toBeLessThan(1.2 * size);
  expect(await wake(producer, id)).toBeLessThan(0.1 * size);
});

// CI skips no test: there the build fails, and says why.
describe.skipIf(!process.env.CI && !canBuildFirstRelease())(
  'a worker of the first release',
  { timeout: 600_000 },
  () => {
    test.each([
      ['has nodes under its name', 'woken', 'order'],
      ['has nodes under its name', 'cancelled', 'order'],
      ['does not know its name', 'woken', 'other'],
      ['does not know its name', 'cancelled', 'other'],
    ])("that %s does no harm to a function's run that is %s", async (_, event, name) => {
      const first = await buildFirstRelease().then(() => loadRelease('first'));
      await fleet.redis.startAtFormat1();
      const effects: string[] = [];
      const order = defineWorkflow({
        name: 'order',
        async run(_, flow) {
          await flow.step('charge', () => effects.push('charge'), { undo: () => effects.push('refund') });
          await flow.waitFor('go');
          await flow.step('ship', () => effects.push('ship'));
        },
      });
      const nodes = first.defineWorkflow({ name, steps: (w) => [w.step('old', () => effects.push('old'))] });
      const [producer, before] = [fleet.producer(), await fleet.worker({ tasks: [order] })];
      const id = await producer.enqueue(order, undefined);
      await reaches(producer, id, 'suspended');
      await before.stop();
      const claimant = () => redis.client.hget(jobKey(id), 'pb');
      const [journal, previous] = [await journalOf(id), await claimant()];

      const old = first.createWorker({ ...redis.options, scheduler: false, tasks: [nodes] });
      onTestFinished(() => old.stop());
      await old.start();
      await (event === 'woken' ? producer.signal(id, 'go') : producer.dequeue(id));
      await expect.poll(claimant).not.toBe(previous);
      await expect.poll(() => redis.client.exists(`${jobKey(id)}:lock`)).toBe(0);
      await old.stop();
      expect(effects).toEqual(['charge']);
      expect(await journalOf(id)).toEqual(expect.arrayContaining(journal));

      await fleet.worker({ tasks: [order] });
      const end = await reaches(producer, id, event === 'woken' ? 'completed' : 'cancelled');
      expect(effects).toEqual(['charge', event === 'woken' ? 'ship' : 'refund']);
      expect(end.needsAttention).toBeFalsy();
    });
  },
);
