import { defineTask, defineWorkflow } from 'drovermq';
import { beforeEach, expect, test } from 'vitest';
import { useFleet } from '../support/fleet.js';

const fleet = useFleet();
const SIZE = 600_000;
const BRANCHES = 8;
const text = 'x'.repeat(SIZE);
const echo = defineTask({ name: 'echo', run: (input: string) => input });
const add = (ctx, value: string) => ctx.update((data) => void (data.total += value.length));

function fanOut(steps) {
  return defineWorkflow({
    name: 'fan-out',
    data: () => ({ total: 0 }),
    steps: (w) => [w.iterate('each', () => Array(BRANCHES).fill(0), steps, { concurrency: BRANCHES })],
  });
}

// Any one value fits, and those of all branches together do not.
beforeEach(async () => {
  await fleet.redis.client.config('SET', 'proto-max-bulk-len', '2mb');
});

test('branches call tasks whose inputs and results are too large for one request together', async () => {
  const workflow = fanOut((w) => [w.call('echo', echo, () => text, { onResult: add })]);
  const producer = fleet.producer();
  const id = await producer.enqueue(workflow);
  const first = await fleet.worker({ tasks: [workflow] });
  await expect.poll(async () => (await producer.get(id))?.state).toBe('suspended');
  await first.stop();
  const ended = (await fleet.worker({ tasks: [echo] })).seen('task:completed');
  await expect.poll(() => ended.length).toBe(BRANCHES);
  await fleet.worker({ tasks: [workflow] });
  expect(await producer.result(id)).toEqual({ total: BRANCHES * SIZE });
});

test('branches take signals that are too large for one request together', async () => {
  const workflow = fanOut((w) => [w.waitFor('part', { onSignal: add })]);
  const producer = fleet.producer();
  const id = await producer.enqueue(workflow);
  for (let sent = 0; sent < BRANCHES; sent++) await producer.signal(id, 'part', text);
  await fleet.worker({ tasks: [workflow] });
  expect(await producer.result(id)).toEqual({ total: BRANCHES * SIZE });
});

test('branches set checkpoints that are too large for one request together', async () => {
  const save = async (ctx) => (await ctx.checkpoint.set(text), add(ctx, await ctx.checkpoint.get()));
  const workflow = fanOut((w) => [w.step('save', save, { attempts: 1 })]);
  const producer = fleet.producer();
  await fleet.worker({ tasks: [workflow] });
  expect(await producer.result(await producer.enqueue(workflow))).toEqual({ total: BRANCHES * SIZE });
});
