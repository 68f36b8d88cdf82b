import { setImmediate as nextTurn } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { createAdmin, createWorker, defineBatchTask, defineQueue, defineSharedLimit } from 'drovermq';
import { createPool, defineTask, defineWorkflow } from 'drovermq';
import { describe, expect, it, onTestFinished } from 'vitest';
import { compiled } from '../../packages/pool/test/support.js';
import { reaches } from '../support/fleet.js';
import { startProcess } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { startCluster } from '../topologies/cluster.js';
import { grantedAt, mostWithin, range, useStage } from './stage.js';

const fleet = useStage();
const closed = defineSharedLimit({ name: 'api', concurrency: 0 });

function waitingFor(admin: ReturnType<typeof createAdmin>, count: number) {
  return expect.poll(async () => (await admin.sharedLimits.get('api'))?.waiting).toBe(count);
}

/** Few scripts run over the life of a task that is due later. */
async function expectNoSpin(later: () => Promise<unknown>) {
  const calls = async () => Number(/evalsha:calls=(\d+)/.exec(await fleet.redis.client.info('commandstats'))![1]);
  const [before, from] = [await calls(), performance.now()];
  await later();
  expect((await calls()) - before).toBeLessThan(25 + (performance.now() - from) / 40);
}

describe('a shared limit', () => {
  it('keeps its rate across queues, shards and hash slots, and gives each queue a share', async () => {
    const cluster = await startCluster({ withReplicas: false });
    onTestFinished(() => cluster.close().then(() => {}));
    const options = { redis: cluster.redis, logger: false as const };
    const sharedLimit = defineSharedLimit({ name: 'api', rateLimit: { max: 6, per: 200 } });
    const starts: { queue: string; at: number }[] = [];
    const tasks = [defineQueue({ name: 'wide', shards: 4 }), 'narrow'].map((queue) =>
      defineTask({
        name: 'call',
        queue,
        sharedLimit,
        run: async (_: number, ctx) => void starts.push({ queue: ctx.queue, at: await grantedAt(ctx) }),
      }),
    );
    const admin = createAdmin({ ...options, timeout: '30s' });
    const workers = [[tasks[0]!], tasks].map((own) => createWorker({ ...options, scheduler: false, tasks: own }));
    onTestFinished(() => Promise.all(workers.map((worker) => worker.stop())).then(() => admin.close()));
    await Promise.all(workers.map((worker) => worker.start()));
    await admin.sharedLimits.pause('api');
    const ids = await Promise.all(tasks.flatMap((task) => range(24).map((n) => admin.producer.enqueue(task, n))));
    await waitingFor(admin, 48);
    await admin.sharedLimits.resume('api');
    await Promise.all(ids.map((id) => admin.producer.result(id)));

    const times = starts.map(({ at }) => at);
    expect(mostWithin(200, times)).toBeLessThanOrEqual(6);
    const firstHalf = starts.slice(0, 24).filter(({ queue }) => queue === 'narrow');
    expect(firstHalf.length).toBeGreaterThanOrEqual(6);
    expect(firstHalf.length).toBeLessThanOrEqual(18);
  });

  it('keeps its concurrency through retries, snoozes, sleeps and batches, and leaves nothing behind', async () => {
    const sharedLimit = defineSharedLimit({ name: 'api', concurrency: 3 });
    let [running, most] = [0, 0];
    async function call(count = 1) {
      most = Math.max(most, (running += count));
      await fleet.redis.client.ping();
      running -= count;
    }
    const snoozed = new Set<number>();
    const flaky = defineTask({
      name: 'flaky',
      queue: 'a',
      sharedLimit,
      backoff: 0,
      async run(n: number, ctx) {
        await call();
        if (!snoozed.has(n) && snoozed.add(n)) ctx.snooze(1);
        if (ctx.attempt === 1) throw new Error('once');
      },
    });
    const batch = defineBatchTask({ name: 'batch', queue: 'b', sharedLimit, wait: 5, run: (all) => call(all.length) });
    const flow = defineWorkflow({
      name: 'flow',
      queue: 'c',
      sharedLimit,
      async run(_: number, steps) {
        await steps.step('first', () => call());
        await steps.sleep('rest', 300);
        await steps.step('second', () => call());
      },
    });
    const { admin, producer, results } = fleet.open();
    const tasks = [flaky, batch, flow];
    const workers = await Promise.all(range(2).map(() => fleet.worker({ tasks, concurrency: 8 })));
    await results(
      await Promise.all(tasks.flatMap(({ name, queue }) => range(10).map((n) => producer.enqueue(name, n, { queue })))),
    );
    expect(most).toBeLessThanOrEqual(3);
    await Promise.all(workers.map((worker) => worker.stop()));
    expect(await admin.sharedLimits.get('api')).toMatchObject({ waiting: 0, active: 0 });
    expect((await fleet.redis.keys()).filter((key) => /:lock$|:line|grants$|permits$/.test(key))).toEqual([]);
  });

  it("lets a queue's other tasks pass, while its own wait with no slot, no attempt and no calls to speak of", async () => {
    const limited = defineTask({ name: 'limited', sharedLimit: closed, run: (n: number) => n });
    const plain = defineTask({ name: 'plain', run: () => 'done' });
    const { admin, producer } = fleet.open();
    const ids = await producer.enqueueMany(limited, range(600));
    await fleet.worker({ tasks: [limited, plain], concurrency: 1 });
    expect(await producer.result(await producer.enqueue(plain))).toBe('done');

    expect(await producer.get(ids[0]!)).toMatchObject({ state: 'waiting', attempts: 0 });
    expect(await admin.queues.get('default')).toMatchObject({ counts: { waiting: 600, running: 0 } });
    expect(await admin.sharedLimits.list()).toMatchObject([{ waiting: 600, queues: [{ name: 'default' }] }]);
    await expectNoSpin(async () => producer.result(await producer.enqueueIn(500, plain)));
  });

  it("serves a queue's shards in turn", async () => {
    const queue = defineQueue({ name: 'wide', shards: 3 });
    const order: number[] = [];
    const task = defineTask({ name: 'task', queue, sharedLimit: closed, run: (n: number) => void order.push(n) });
    const { admin, producer, results } = fleet.open();
    await fleet.worker({ tasks: [task] });
    const ids: string[] = [];
    for (const n of range(45)) ids.push(await producer.enqueue(task, n));
    await waitingFor(admin, 45);
    await admin.sharedLimits.update('api', { rateLimit: { max: 1, per: 15 }, concurrency: 1 });
    await results(ids);
    const shardOf = (n: number) => ids[n]!.slice(26, 28);
    expect(new Set(order.slice(0, 9).map(shardOf)).size).toBe(3);
  });

  it('keeps priority and order, lets waiting tasks be cancelled, deleted and expired, and serves BullMQ jobs', async () => {
    const order: string[] = [];
    const task = defineTask({ name: 'task', sharedLimit: closed, run: (label: string) => void order.push(label) });
    const { admin, producer, results } = fleet.open();
    const { port } = fleet.redis.server;
    const stock = new Queue('{default}', { prefix: fleet.redis.namespace, connection: { host: '127.0.0.1', port } });
    onTestFinished(() => stock.close());
    await fleet.worker({ tasks: [task], concurrency: 1 });
    const [a, cancelled, deleted, removed, b] = await producer.enqueueMany(task, ['a', 'x', 'x', 'x', 'b']);
    const urgent = await producer.enqueue(task, 'urgent', { priority: -5 });
    await waitingFor(admin, 6);
    await stock.add('task', 'job');
    await waitingFor(admin, 7);

    expect(await producer.dequeue(cancelled!)).toBe('cancelled');
    await admin.tasks.delete(deleted!);
    await stock.remove(removed!);
    await reaches(producer, await producer.enqueue(task, 'x', { expiresIn: 100 }), 'expired');
    await waitingFor(admin, 4);
    await admin.sharedLimits.update('api', { concurrency: 1 });
    await results([a!, b!, urgent]);
    await expect.poll(() => order).toEqual(['urgent', 'a', 'b', 'job']);
  });

  it('combines with ordered keys and the limits of a queue, whose other tasks do not crowd it out', async () => {
    const sharedLimit = defineSharedLimit({ name: 'api', rateLimit: { max: 5, per: 40 } });
    const queue = defineQueue({ name: 'q', concurrency: 2 });
    const order: number[][] = [[], [], []];
    const key = { of: (n: number) => n % 3, ordered: true };
    const task = defineTask({ name: 'task', queue, sharedLimit, key, run: (n) => void order[n % 3]!.push(n) });
    let isOver = false;
    const endless = defineTask({
      name: 'endless',
      queue,
      run: (_, ctx) => isOver || ctx.producer.enqueue('endless', 0, { queue }),
    });
    const { producer, results } = fleet.open();
    await producer.enqueueMany(endless, range(5));
    await fleet.worker({ tasks: [task, endless] });
    const ids: string[] = [];
    // By name, a task comes without its key.
    const send = (n: number) => (n % 2 ? producer.enqueue(task, n) : producer.enqueue('task', n, { queue }));
    for (const n of range(24)) ids.push(await send(n));
    await results(ids).finally(() => (isOver = true));
    expect(order).toEqual(range(3).map((rest) => range(8).map((n) => 3 * n + rest)));
  });

  it('is served beside a backlog of quick tasks that the worker prefetches', async () => {
    const limited = defineTask({ name: 'limited', sharedLimit: closed, run: () => done });
    let [done, isOver] = [0, false];
    const quick = defineTask({
      name: 'quick',
      run: (_, ctx) => void (done++, isOver || ctx.producer.enqueue('quick', 0, { queue: 'default' }).catch(() => {})),
    });
    const { admin, producer } = fleet.open();
    const id = await producer.enqueue(limited);
    await producer.enqueueMany(quick, range(500));
    await fleet.worker({ tasks: [limited, quick], concurrency: 2 });
    await expect.poll(() => done).toBeGreaterThan(500);
    await admin.sharedLimits.update('api', { concurrency: 1 });
    expect(await producer.result(id).finally(() => (isOver = true))).toBeGreaterThan(500);
  });

  it("keeps a blocked worker's permit while its lease lasts, and gives it back when the worker dies", async () => {
    const sharedLimit = defineSharedLimit({ name: 'api', concurrency: 1 });
    const task = defineTask({ name: 'task', sharedLimit, run: () => 'ran' });
    const later = defineTask({ name: 'later', run() {} });
    const { admin, producer } = fleet.open();
    const holder = startProcess(new URL('fixtures/holder.ts', import.meta.url), [
      fleet.redis.url,
      fleet.redis.namespace,
    ]);
    await producer.enqueue('stuck', 0, { queue: 'doomed' });
    await holder.printed('blocking');
    await fleet.worker({ tasks: [task, later], lease: '1s' });
    const id = await producer.enqueue(task);
    // Longer than its grant and a lease together.
    await producer.result(await producer.enqueueIn('2.8s', later));
    expect(await admin.sharedLimits.get('api')).toMatchObject({ waiting: 1, active: 1 });
    await holder.kill();
    expect(await producer.result(id)).toBe('ran');
  });

  it('grants nothing twice when calls are cut and sent again', async () => {
    const proxy = await startProxy(fleet.redis.server.port);
    onTestFinished(() => proxy.close());
    const sharedLimit = defineSharedLimit({ name: 'api', concurrency: 2, rateLimit: { max: 10, per: 100 } });
    const starts: number[] = [];
    let [running, most] = [0, 0];
    const task = defineTask({
      name: 'task',
      sharedLimit,
      async run(n: number) {
        starts.push(performance.now());
        most = Math.max(most, ++running);
        await nextTurn();
        running--;
        // Meanwhile its outcome is recorded, its permit returns and the next is asked for.
        if (n % 5 === 0) setTimeout(() => proxy.cut(), n % 3);
      },
    });
    const { admin, producer, results } = fleet.open();
    await fleet.worker({ redis: proxy.url, tasks: [task] });
    await results(await producer.enqueueMany(task, range(40)));
    expect(most).toBeLessThanOrEqual(2);
    expect(mostWithin(100, starts)).toBeLessThanOrEqual(10);
    await expect.poll(async () => (await admin.sharedLimits.get('api'))?.active).toBe(0);
  });

  it('lets a worker start and drain its tasks while Redis is full', async () => {
    const sharedLimit = defineSharedLimit({ name: 'api', concurrency: 1 });
    const task = defineTask({ name: 'task', sharedLimit, run: (n: number) => n });
    const { producer } = fleet.open();
    const ids = await producer.enqueueMany(task, range(3));
    await fleet.redis.client.config('SET', 'maxmemory', '1');
    onTestFinished(() => fleet.redis.client.config('SET', 'maxmemory', '0').then(() => {}));
    const worker = fleet.idleWorker({ tasks: [task] });
    const completed = worker.seen('task:completed');
    await worker.start();
    await expect.poll(() => completed.map(({ id }) => id)).toEqual(ids);
  });

  it('is kept by the tasks of a pool, whose holds stop it too, and which does not spin while it is full', async () => {
    const module = new URL('fixtures/pooled.ts', import.meta.url);
    const { admin, producer } = fleet.open();
    const plain = defineTask({ name: 'plain', run() {} });
    await fleet.worker({
      tasks: [plain],
      shutdownTimeout: 0,
      pools: [createPool({ name: 'pool', module, size: 1, launchers: [compiled()], logger: false })],
    });
    await reaches(producer, await producer.enqueue('pooled', true, { queue: 'default' }), 'scheduled');
    const waiting = await producer.enqueue('pooled', false, { queue: 'default' });
    await waitingFor(admin, 1);
    await admin.sharedLimits.endHold('api');
    expect(await producer.result(waiting)).toBe('ran');

    await producer.enqueueMany('endless', range(12), { queue: 'default' });
    await expect.poll(() => admin.sharedLimits.get('roomy')).toMatchObject({ waiting: 11, active: 1 });
    await expectNoSpin(async () => producer.result(await producer.enqueueIn(500, plain)));
  });

  it('lets its tasks go, in order, once no worker has it any more', async () => {
    const order: number[] = [];
    const run = (n: number) => void order.push(n);
    const { admin, producer, results } = fleet.open();
    const old = await fleet.worker({ tasks: [defineTask({ name: 'task', sharedLimit: closed, run })] });
    const ids = await producer.enqueueMany(defineTask<number>({ name: 'task' }), range(20));
    await waitingFor(admin, 20);
    await fleet.worker({ tasks: [defineTask({ name: 'task', run })], concurrency: 1 });
    await old.stop();
    await results(ids);
    expect(order).toEqual(range(20));
  });

  it('lets go of the tasks that have lost it, while others of their queue keep it', async () => {
    const named = (name: string, sharedLimit?: typeof closed) => defineTask({ name, sharedLimit, run(_: number) {} });
    const [freed, kept] = [named('freed', closed), named('kept', closed)];
    const { admin, producer, results } = fleet.open();
    const old = await fleet.worker({ tasks: [freed, kept] });
    await producer.enqueueMany(kept, range(5));
    const ids = await producer.enqueueMany(freed, range(200));
    await waitingFor(admin, 205);
    await fleet.worker({ tasks: [named('freed'), kept], lease: '1s' });
    await expect.poll(async () => (await admin.queues.get('default'))?.counts.completed).toBeGreaterThan(0);
    await old.stop();
    await results(ids);
    await waitingFor(admin, 5);
  });
});

describe("a shared limit's definition", () => {
  const taskWith = (concurrency: number, name = 'task') =>
    defineTask({ name, queue: name, sharedLimit: defineSharedLimit({ name: 'api', concurrency }), run() {} });

  it("is that of the last worker to start, unless an operator's value outranks it", async () => {
    const { sharedLimits } = fleet.open().admin;
    await expect(sharedLimits.pause('api')).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await fleet.worker({ tasks: [taskWith(1)] });
    const rateLimit = { max: 2, per: '1m' };
    expect(await sharedLimits.update('api', { concurrency: 5, rateLimit })).toMatchObject({
      concurrency: 5,
      rateLimit: { max: 2, per: 60_000 },
      overridden: ['concurrency', 'rateLimit'],
    });
    await fleet.worker({ tasks: [taskWith(2)] });
    expect(await sharedLimits.get('api')).toMatchObject({ concurrency: 5 });
    expect(await sharedLimits.update('api', { concurrency: null })).toMatchObject({ concurrency: 2 });
  });

  it('is refused if it is bad, or differs within a worker', async () => {
    expect(() => defineSharedLimit({ name: 'a}b' })).toThrow('The name of a shared limit must be');
    expect(() => defineSharedLimit({ name: 'a', concurrency: -1 })).toThrow('concurrency must be');
    expect(() => defineSharedLimit({ name: 'a', max: 1 } as never)).toThrow('Unknown option "max"');
    expect(() => defineTask({ name: 't', sharedLimit: 'a' as never })).toThrow('sharedLimit must be the result of');
    const both = async () => fleet.worker({ tasks: [taskWith(1), taskWith(2, 'other')] });
    await expect(both()).rejects.toThrow('Shared limit "api" has two different definitions');
  });
});
