// What befalls a task while it is prefetched. The worker's measurements are pinned, so a busy machine changes nothing.
import { deferred } from '@drover/core';
import { ShardExchange, type Claim } from '@drover/engine';
import { createAdmin, createScheduler, defineTask, type WorkerOptions } from 'drovermq';
import { Registry } from 'prom-client';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { Pace } from '../../packages/worker/src/claiming/pace.js';
import { Prefetch } from '../../packages/worker/src/claiming/prefetch.js';
import { ActiveRuns } from '../../packages/worker/src/running/active-runs.js';
import { PrefetchedRuns } from '../../packages/worker/src/running/prefetched-runs.js';
import { aborted, reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const numbers = (count: number) => [...Array(count).keys()];

afterEach(() => void vi.restoreAllMocks());

function openAdmin() {
  const admin = createAdmin({ ...fleet.redis.options, timeout: '30s' });
  onTestFinished(() => admin.close());
  return admin;
}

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

/**
 * Holds the replies that bring tasks until `release`. Not in a proxy, where on a busy machine they could come to count as
 * stalled. A call waits for `beforeCall`, which is given its number.
 */
function holdClaims(beforeCall?: (call: number) => unknown) {
  const claims: Claim[] = [];
  const released = deferred<void>();
  const send = Reflect.get(ShardExchange.prototype, 'send');
  let calls = 0;
  vi.spyOn(ShardExchange.prototype, 'send').mockImplementation(async function (this: ShardExchange, ...call) {
    await beforeCall?.(calls++);
    const reply = await send.apply(this, call);
    claims.push(...reply.claims);
    if (reply.claims.length > 0) await released.promise;
    return reply;
  });
  return { claims, release: () => released.resolve() };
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
  const { claims, release } = holdClaims();
  const lookUps = vi.spyOn(ActiveRuns.prototype, 'find');
  await eagerWorker(4, { tasks: [task] });
  const producer = fleet.producer();
  const ids = await producer.enqueueMany(task, [0, 1, 2]);
  await expect.poll(() => claims.map(({ id }) => id)).toEqual(ids);

  expect(await producer.dequeue(ids[1]!)).toBe('cancelling');
  await expect.poll(() => lookUps).toHaveReturnedWith([]);
  release();
  await reaches(producer, ids[1]!, 'cancelled');
  await reaches(producer, ids[2]!, 'completed');
  expect(started).toEqual([0, 2]);
});

it.each([
  ['plain tasks', () => ({})],
  ['tasks whose results are kept', () => ({ keepResult: '1h' })],
  ['tasks that cannot be prefetched', (n: number) => (n < 7 ? {} : { expiresIn: '1h', unique: { key: `${n}` } })],
])('is not overtaken, on its way back, by %s that had a slot', async (_, optionsOf) => {
  const started: number[] = [];
  const task = defineTask({ name: 'task', run: (n: number) => void started.push(n) });
  await fleet.producer().enqueueMany(task, numbers(14), optionsOf);
  const { claims, release } = holdClaims();
  // Its ten slots are filled by two calls, which the recall at its start finds in flight.
  const worker = await eagerWorker(4, { tasks: [task], concurrency: 10 });
  await expect.poll(() => claims.length).toBeGreaterThanOrEqual(10);

  release();
  await expect.poll(() => started).toHaveLength(14);
  expect(started).toEqual(numbers(14));
  expect(await worker.returned()).toBeGreaterThanOrEqual(5);
});

it('gives a new rate limit back the starts of the tasks that go back with it', async () => {
  const started: number[] = [];
  const task = defineTask({ name: 'task', run: (n: number) => void started.push(n) });
  const admin = openAdmin();
  await admin.producer.enqueueMany(task, numbers(14));
  const limited = deferred<void>();
  const { claims, release } = holdClaims((call) => call === 1 && limited.promise);
  await eagerWorker(4, { tasks: [task], concurrency: 10 });
  await expect.poll(() => claims).toHaveLength(7);
  await admin.queues.update('default', { rateLimit: { max: 3, per: '1h' } });
  limited.resolve();
  await expect.poll(() => claims).toHaveLength(10);

  release();
  await expect.poll(() => started).toEqual(numbers(8));
});

it('leaves a task that goes back with it to expire on time', async () => {
  const task = defineTask({ name: 'task', run: (_: number) => {} });
  const admin = openAdmin();
  const ids = await admin.producer.enqueueMany(task, numbers(8), (n) => (n === 7 ? { expiresIn: '1h' } : {}));
  const { claims, release } = holdClaims();
  await eagerWorker(4, { tasks: [task], concurrency: 10 });
  await expect.poll(() => claims).toHaveLength(8);
  await admin.queues.pause('default');
  const { client, namespace } = fleet.redis;
  const expiring = `${namespace}:own:{default}:expiring`;
  const deadline = await client.zscore(expiring, ids[7]!);
  // As a sweep does with a claimed task whose time has passed.
  expect(await client.zrem(expiring, ids[7]!)).toBe(1);

  release();
  await reaches(admin.producer, ids[7]!, 'waiting');
  expect(await client.zscore(expiring, ids[7]!)).toBe(deadline);
});

it('is not given back, with a slot, if there is nothing that it would overtake', async () => {
  const task = defineTask({ name: 'task', run: () => {} });
  const producer = fleet.producer();
  const id = await producer.enqueue(task);
  const { claims, release } = holdClaims();
  const worker = await eagerWorker(4, { tasks: [task] });
  await expect.poll(() => claims).toHaveLength(1);

  release();
  await reaches(producer, id, 'completed');
  expect(await worker.returned()).toBe(0);
});

/** Enqueues `count` tasks, and then the task of a new schedule. */
async function scheduleBehind(count: number) {
  const task = defineTask({ name: 'task', run: (_: number) => {} });
  const admin = openAdmin();
  const scheduler = createScheduler(fleet.redis.options);
  onTestFinished(() => scheduler.stop());
  await scheduler.start();
  const { producer } = admin;
  await producer.enqueueMany(task, numbers(count));
  const series = await producer.enqueueEvery('1h', task, count, { startAt: new Date() });
  const lastTask = async () => (await producer.get(series))?.series?.lastTaskId;
  await expect.poll(lastTask).toBeDefined();
  return { task, admin, producer, series, id: (await lastTask())! };
}

it("is never a schedule's task, which dequeuing the schedule would take for started", async () => {
  const { task, producer, series, id } = await scheduleBehind(2);
  const { claims, release } = holdClaims();
  await eagerWorker(4, { tasks: [task] });
  await expect.poll(() => claims.length).toBeGreaterThan(1);

  await producer.dequeue(series);
  release();
  expect(await producer.get(id)).toMatchObject({ state: 'cancelled' });
});

it("takes no schedule's task back with it, to wait there after the schedule has gone", async () => {
  const { task, admin, producer, series, id } = await scheduleBehind(7);
  const { claims, release } = holdClaims();
  await eagerWorker(4, { tasks: [task], concurrency: 10 });
  await expect.poll(() => claims).toHaveLength(8);

  await admin.queues.pause('default');
  await producer.dequeue(series);
  release();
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
