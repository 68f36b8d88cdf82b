// What befalls a task while it is prefetched. The worker's measurements are pinned, so a busy machine changes nothing.
import { deferred } from '@drover/core';
import { ShardExchange } from '@drover/engine';
import { defineQueue, defineTask, type WorkerOptions } from 'drovermq';
import { Registry } from 'prom-client';
import { afterEach, expect, it, vi } from 'vitest';
import { Pace } from '../../packages/worker/src/claiming/pace.js';
import { Prefetch } from '../../packages/worker/src/claiming/prefetch.js';
import { ActiveRuns } from '../../packages/worker/src/running/active-runs.js';
import { PrefetchedRuns } from '../../packages/worker/src/running/prefetched-runs.js';
import { aborted, reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();

afterEach(() => void vi.restoreAllMocks());

/** A worker that takes every handler for quick, prefetches `window` tasks, and lets them wait for a minute. */
async function eagerWorker(window: number, options: WorkerOptions) {
  vi.spyOn(Pace.prototype, 'startsSoon', 'get').mockReturnValue(window);
  vi.spyOn(Pace.prototype, 'isQuick').mockReturnValue(true);
  vi.spyOn(Prefetch.prototype, 'deadline').mockImplementation((leasedAt) => leasedAt + 60_000);
  const recalls = vi.spyOn(PrefetchedRuns.prototype, 'recallFrom');
  const registry = new Registry();
  const worker = await fleet.worker({ concurrency: 1, shutdownTimeout: 0, registry, ...options });
  // It gives back what it holds when it has subscribed to notices.
  await expect.poll(() => recalls).toHaveBeenCalled();
  const total = async (name: string) =>
    (await registry.getSingleMetric(name)!.get()).values.reduce((sum, { value }) => sum + value, 0);
  return Object.assign(worker, {
    prefetched: () => total('drover_tasks_prefetched_total'),
    returned: () => total('drover_prefetched_tasks_returned_total'),
  });
}

it('has its whole timeout, however long it has waited', async () => {
  const endedAt: number[] = [];
  const endless = defineTask({
    name: 'endless',
    attempts: 1,
    run: (_: number, ctx) => aborted(ctx.signal).then(() => endedAt.push(performance.now())),
  });
  const worker = await eagerWorker(4, { tasks: [endless] });
  const producer = fleet.producer();
  const [, second] = await producer.enqueueMany(endless, [300, 200], (timeout) => ({ timeout }));

  expect((await reaches(producer, second!, 'failed')).error).toMatchObject({ code: 'TIMEOUT' });
  expect([await worker.prefetched(), await worker.returned()]).toEqual([1, 0]);
  // A timer may fire a little early by this clock.
  expect(endedAt[1]! - endedAt[0]!).toBeGreaterThan(190);
});

it('goes back at a reload, and runs on the new code in its turn', async () => {
  const release = deferred<void>();
  const started: unknown[] = [];
  const taskOf = (code: string) =>
    defineTask({ name: 'task', run: (n: number, ctx) => (started.push([n, code, ctx.attempt]), release.promise) });
  const worker = await eagerWorker(4, { tasks: [taskOf('old')] });
  const producer = fleet.producer();
  const ids = await producer.enqueueMany(taskOf('old'), [0, 1, 2]);
  await expect.poll(worker.prefetched).toBe(2);

  await worker.reload({ tasks: [taskOf('new')] });
  release.resolve();
  await reaches(producer, ids[2]!, 'completed');
  expect(started).toEqual([
    [0, 'old', 1],
    [1, 'new', 1],
    [2, 'new', 1],
  ]);
});

it('does not start if the notice of its cancellation overtakes the reply that brings it', async () => {
  const started: number[] = [];
  const task = defineTask({ name: 'task', run: (n: number) => void started.push(n) });
  const [claimed, overtaken] = [deferred<string[]>(), deferred<void>()];
  // Held here and not in a proxy, where on a busy machine it could come to count as stalled.
  const send = Reflect.get(ShardExchange.prototype, 'send');
  vi.spyOn(ShardExchange.prototype, 'send').mockImplementation(async function (this: ShardExchange, ...call) {
    const reply = await send.apply(this, call);
    if (!reply?.prefetched) return reply;
    claimed.resolve(reply.claims.slice(-reply.prefetched).map(({ id }) => id));
    await overtaken.promise;
    return reply;
  });
  const lookUps = vi.spyOn(ActiveRuns.prototype, 'find');
  await eagerWorker(4, { tasks: [task] });
  const producer = fleet.producer();
  const ids = await producer.enqueueMany(task, [0, 1, 2]);
  expect(await claimed.promise).toEqual(ids.slice(1));

  expect(await producer.dequeue(ids[1]!)).toBe('cancelling');
  await expect.poll(() => lookUps).toHaveReturnedWith([]);
  overtaken.resolve();
  await reaches(producer, ids[1]!, 'cancelled');
  await reaches(producer, ids[2]!, 'completed');
  expect(started).toEqual([0, 2]);
});

it('uses up no rate limit if it had a slot, and goes back only so as not to overtake', async () => {
  const queue = defineQueue({ name: 'q', rateLimit: { max: 1, per: '1h' } });
  const task = defineTask({ name: 'task', queue, run: () => {} });
  const [claimed, recalled] = [deferred<void>(), deferred<void>()];
  const send = Reflect.get(ShardExchange.prototype, 'send');
  vi.spyOn(ShardExchange.prototype, 'send').mockImplementation(async function (this: ShardExchange, ...call) {
    const reply = await send.apply(this, call);
    if (reply.claims.length === 0) return reply;
    claimed.resolve();
    await recalled.promise;
    return reply;
  });
  const worker = await eagerWorker(4, { tasks: [task] });
  const producer = fleet.producer();
  const id = await producer.enqueue(task);
  await claimed.promise;

  await worker.reload({ tasks: [task] });
  recalled.resolve();
  await expect.poll(worker.returned).toBe(1);
  await reaches(producer, id, 'completed');
});

it('does not hold up the outcomes of those before it by turning out slow', async () => {
  const release = deferred<void>();
  const task = defineTask({ name: 'task', run: (n: number, ctx) => (n < 2 ? release.promise : aborted(ctx.signal)) });
  const worker = await eagerWorker(2, { tasks: [task], concurrency: 2 });
  const completed = worker.seen('task:completed');
  const ids = await fleet.producer().enqueueMany(task, Array(10).keys());
  await expect.poll(worker.prefetched).toBe(2);

  release.resolve();
  await expect.poll(() => completed.map(({ id }) => id)).toEqual(ids.slice(0, 2));
});
