import { setTimeout as sleep } from 'node:timers/promises';
import { deferred } from '@drover/core';
import { createAdmin, createPool, createWorker, defineQueue, defineTask, local } from 'drovermq';
import type { AnyTask, WorkerOptions } from 'drovermq';
import { Registry } from 'prom-client';
import { describe, expect, it, onTestFinished } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { ROOT, startProcess } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { pooled } from './fixtures/pooled.js';
import { whenHolding } from './fixtures/probe.js';

const fleet = useFleet();
const TASKS = 1500;
const MAX_PREFETCHED = 500;
const numbers = (count: number, from = 0) => Array.from({ length: count }, (_, n) => from + n);
const keyOf = (name: string) => `${fleet.redis.namespace}:{default}:${name}`;

function openAdmin() {
  const admin = createAdmin(fleet.redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

/** A worker that is not started yet, a few milliseconds from Redis, and what its metrics count. */
async function distantWorker(options: WorkerOptions) {
  const proxy = await startProxy(fleet.redis.server.port);
  onTestFinished(() => proxy.close());
  proxy.delay(2);
  const registry = new Registry();
  const worker = fleet.idleWorker({ redis: proxy.url, registry, ...options });
  const total = async (name: string) =>
    (await registry.getSingleMetric(name)!.get()).values.reduce((sum, { value }) => sum + value, 0);
  return Object.assign(worker, {
    proxy,
    prefetched: () => total('drover_tasks_prefetched_total'),
    returned: () => total('drover_prefetched_tasks_returned_total'),
  });
}

/** Runs `count` tasks that are in their queues already. */
async function drain(count: number, options: WorkerOptions) {
  const worker = await distantWorker(options);
  const completed = worker.seen('task:completed');
  await worker.start();
  await expect.poll(() => completed.length).toBe(count);
  return Object.assign(worker, { completed });
}

/** One slot works through quick tasks. The handler that finds the next few prefetched calls `then`. */
async function holding(then: (n: number) => unknown) {
  const { client, namespace } = fleet.redis;
  const producer = fleet.producer();
  const started: number[] = [];
  const stuck = deferred<number>();
  const probe = whenHolding(
    client,
    (n) => keyOf(`${ids[n]}:lock`),
    (n) => (stuck.resolve(n), then(n)),
  );
  const quick = defineTask({ name: 'quick', run: (n: number) => (started.push(n), probe(n)) });
  const ids = numbers(TASKS).map(() => producer.newId(quick));
  const worker = fleet.idleWorker({ tasks: [quick], concurrency: 1 });
  const completed = worker.seen('task:completed');
  await worker.start();
  await expect.poll(() => client.pubsub('NUMSUB', `${namespace}:to:workers`)).toContain(1);
  const enqueue = () => Promise.all(ids.map((id, n) => producer.enqueue(quick, n, { id })));
  return { producer, worker, ids, started, completed, quick, begin: () => enqueue().then(() => stuck.promise) };
}

describe('quick tasks', () => {
  it.each([1, 5])('start in order, at most %i at once, and are claimed in few calls', async (concurrency) => {
    const started: number[] = [];
    let [running, most] = [0, 0];
    const quick = defineTask({
      name: 'quick',
      async run(n: number) {
        started.push(n);
        most = Math.max(most, ++running);
        await (n % 7 === 0 ? new Promise(setImmediate) : undefined);
        running--;
      },
    });
    await fleet.producer().enqueueMany(quick, numbers(TASKS));
    const worker = await drain(TASKS, { tasks: [quick], concurrency });
    expect(started).toEqual(numbers(TASKS));
    expect(most).toBe(concurrency);
    expect(await worker.prefetched()).toBeGreaterThan(TASKS / 2);
  });

  it('keep their order among tasks that cannot be prefetched', async () => {
    const started: number[] = [];
    const quick = defineTask({ name: 'quick', run: (n: number) => void started.push(n) });
    await fleet.producer().enqueueMany(quick, numbers(600), (n) => (n % 40 === 0 ? { expiresIn: '1h' } : {}));
    const worker = await drain(600, { tasks: [quick], concurrency: 1 });
    expect(started).toEqual(numbers(600));
    expect(await worker.prefetched()).toBeGreaterThan(0);
  });

  it('keep their order when the event loop is blocked now and then', async () => {
    const started: number[] = [];
    const quick = defineTask({
      name: 'quick',
      async run(n: number) {
        started.push(n);
        if (n % 97 === 96) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 80);
        await (n % 7 === 0 ? new Promise(setImmediate) : undefined);
      },
    });
    await fleet.producer().enqueueMany(quick, numbers(1000));
    await drain(1000, { tasks: [quick], concurrency: 20 });
    expect(started).toEqual(numbers(1000));
  });

  it('wait in the worker for a process of a pool, and not for long behind a slow run there', async () => {
    const producer = fleet.producer();
    await producer.enqueueMany(pooled, Array<boolean>(600).fill(false));
    const execArgv = ['--import', `${ROOT}node_modules/tsx/dist/loader.mjs`];
    const launchers = [local({ execArgv })];
    const pool = createPool({
      name: 'two',
      module: new URL('fixtures/pooled.ts', import.meta.url),
      size: 1,
      launchers,
    });
    const quick = defineTask({ name: 'quick', run(_: number) {} });
    const worker = await drain(600, { tasks: [quick], pools: [pool], shutdownTimeout: 0 });
    expect(new Set(worker.completed.map(({ result }) => result))).toEqual(new Set([1]));
    expect(await worker.prefetched()).toBeGreaterThan(0);

    const returnedBefore = await worker.returned();
    await producer.enqueueMany(pooled, [true, false]);
    await producer.enqueueMany(quick, numbers(500));
    await expect.poll(() => worker.completed.length).toBe(1100);
    expect((await worker.returned()) - returnedBefore).toBeLessThan(1500);
  });

  it('leave a queue that cannot be prefetched its share of the slots', async () => {
    const started: string[] = [];
    const run = (_: number, { queue }: { queue: string }) => void started.push(queue);
    const limited = defineQueue({ name: 'limited', concurrency: 100 });
    const tasks = [defineTask({ name: 'a', queue: 'free', run }), defineTask({ name: 'b', queue: limited, run })];
    await fleet.producer().enqueueMany(tasks[0]!, numbers(TASKS));
    await fleet.producer().enqueueMany(tasks[1]!, numbers(150));
    await drain(TASKS + 150, { tasks });
    expect(started.lastIndexOf('limited')).toBeLessThan(350);
  });

  it('run once each if a reply that brings prefetched tasks is lost', async () => {
    const started: number[] = [];
    const quick = defineTask({
      name: 'quick',
      run(n: number) {
        started.push(n);
        if (n === 300) worker.proxy.dropReplyTo(/prefetch/);
      },
    });
    await fleet.producer().enqueueMany(quick, numbers(TASKS));
    const worker = await distantWorker({ tasks: [quick], concurrency: 1 });
    await worker.start();
    await expect.poll(() => started.length).toBe(TASKS);
    expect(worker.proxy.droppedReplies()).toBe(1);
    expect(started).toEqual(numbers(TASKS));
  });
});

describe('nothing is prefetched', () => {
  const run = (_: unknown) => {};
  const on = (settings: object) => defineTask({ name: 'one', queue: defineQueue({ name: 'one', ...settings }), run });
  const plain = defineTask({ name: 'one', run });
  const cases: [string, AnyTask, { worker?: WorkerOptions; enqueue?: (n: number) => object; input?: string }?][] = [
    ['with prefetch: false', plain, { worker: { prefetch: false } }],
    ['when tasks are slow', defineTask({ name: 'one', run: () => sleep(30) })],
    ['under a concurrency', on({ concurrency: 1000 })],
    ['under a rate limit', on({ rateLimit: { max: 1000, per: '1s' } })],
    ["under onOrphan: 'fail'", on({ onOrphan: 'fail' })],
    ['from an adopted queue', on({ bullmq: { prefix: `adopted-${process.pid}`, name: 'one' } })],
    ['with a key', defineTask({ name: 'one', key: { of: (n: number) => n, concurrency: 1 }, run })],
    ['with an expiry', plain, { enqueue: () => ({ expiresIn: '1h' }) }],
    ['with a unique key', plain, { enqueue: (n) => ({ unique: { key: `${n}` } }) }],
    ['with a large input', plain, { input: 'x'.repeat(70_000) }],
    ['with large results', defineTask({ name: 'one', run: () => 'x'.repeat(70_000) })],
  ];

  it.each(cases)('%s', async (_, task, { worker, enqueue, input } = {}) => {
    const producer = fleet.producer();
    await Promise.all(numbers(60).map((n) => producer.enqueue(task as typeof plain, input ?? n, enqueue?.(n))));
    expect(await (await drain(60, { tasks: [task], ...worker })).prefetched()).toBe(0);
  });

  it('but as few plain tasks are enough', async () => {
    await fleet.producer().enqueueMany(plain, numbers(60));
    expect(await (await drain(60, { tasks: [plain] })).prefetched()).toBeGreaterThan(0);
  });

  it('on a second run', async () => {
    const twice = defineTask({ name: 'twice', run: (_: number, ctx) => (snoozed.has(ctx.id) ? 0 : snooze(ctx)) });
    const snoozed = new Set<string>();
    const snooze = (ctx: { id: string; snooze(delay: number): never }) => (snoozed.add(ctx.id), ctx.snooze(0));
    await fleet.producer().enqueueMany(twice, numbers(100));
    const worker = await drain(100, { tasks: [twice] });
    expect((await worker.prefetched()) - (await worker.returned())).toBeLessThan(100);
  });

  it('and an option that is no boolean is refused', () => {
    expect(() => createWorker({ tasks: [plain], prefetch: 10 as never })).toThrow(/prefetch.*true or false/);
  });
});

describe('a prefetched task', () => {
  it('goes back from behind a slow task, to the front, and an idle worker runs it', async () => {
    const slow = deferred<void>();
    const { begin, producer, ids, started } = await holding(() => slow.promise);
    const stuckAt = await begin();
    await expect.poll(() => fleet.redis.client.llen(keyOf('active'))).toBe(1);
    const next = await producer.get(ids[stuckAt + 1]!);
    expect([next?.state, next?.startedAt, next?.history]).toEqual(['waiting', undefined, []]);

    const rest: number[] = [];
    const attempts = new Set<number>();
    const quick = defineTask({
      name: 'quick',
      run: (n: number, ctx) => void (rest.push(n), attempts.add(ctx.attempt)),
    });
    await drain(TASKS - stuckAt - 1, { tasks: [quick], concurrency: 1 });
    slow.resolve();
    expect([...started, ...rest]).toEqual(numbers(TASKS));
    expect([...attempts]).toEqual([1]);
  });

  // The handler returns one round trip after each of these, long before the tasks would go back by themselves.
  it.each([
    ['a pause', (admin) => admin.queues.pause('default')],
    ['a concurrency of 0', (admin) => admin.queues.update('default', { concurrency: 0 })],
    ['its node is drained', (admin, node) => admin.nodes.update(node, { concurrency: 0 })],
  ] as [string, (admin: ReturnType<typeof openAdmin>, node: string) => Promise<unknown>][])(
    'does not start after %s',
    async (_, halt) => {
      const admin = openAdmin();
      const { begin, worker, started, completed } = await holding(async () => {
        await halt(admin, worker.id!);
        await fleet.redis.client.ping();
      });
      await admin.queues.list();
      const stuckAt = await begin();
      await expect.poll(() => completed.length).toBeGreaterThan(stuckAt);
      await expect.poll(() => fleet.redis.client.llen(keyOf('active'))).toBe(0);
      expect(started).toEqual(numbers(stuckAt + 1));
    },
  );

  it('does not start after stop(), and keeps its place', async () => {
    const { begin, worker, started, ids } = await holding(() => void worker.stop());
    const stuckAt = await begin();
    await worker.stop();
    expect(started).toEqual(numbers(stuckAt + 1));
    expect(await fleet.redis.client.zrange(keyOf('prioritized'), '0', '-1')).toEqual(ids.slice(stuckAt + 1));
  });

  it('does not start after dequeue', async () => {
    const { begin, producer, ids, started, completed } = await holding(async (n) => {
      await producer.dequeue(ids[n + 1]!);
      await fleet.redis.client.ping();
    });
    const stuckAt = await begin();
    await reaches(producer, ids[stuckAt + 1]!, 'cancelled');
    await expect.poll(() => completed.length).toBe(TASKS - 1);
    expect(started).toEqual(numbers(TASKS).filter((n) => n !== stuckAt + 1));
  });

  it('has its start recorded as it really was', async () => {
    let slowUntil = 0;
    const { begin, producer, ids, completed } = await holding(async () => {
      await sleep(25);
      slowUntil = Date.now();
    });
    const stuckAt = await begin();
    await expect.poll(() => completed.length).toBe(TASKS);
    const [slow, next] = await Promise.all([producer.get(ids[stuckAt]!), producer.get(ids[stuckAt + 1]!)]);
    expect(next!.startedAt!.getTime()).toBeGreaterThan(slow!.startedAt!.getTime() + 15);
    expect(next!.startedAt!.getTime()).toBeLessThanOrEqual(Math.max(slowUntil, next!.finishedAt!.getTime()));
  });
});

describe('what a worker had prefetched passes to another, in order,', () => {
  /** Returns the number of the task in which the first worker ended. */
  async function loseWorker(count: number, diesAt?: number) {
    const ids = await fleet.producer().enqueueMany('quick', numbers(count), { queue: 'default', attempts: 1 });
    const options = JSON.stringify({ ...fleet.redis.options, lease: '1s', diesAt });
    const doomed = startProcess(new URL('fixtures/prefetching-worker.ts', import.meta.url), [options]);
    doomed.child.stdin.end(JSON.stringify(ids.map((id) => keyOf(`${id}:lock`))));
    await doomed.printed(/stuckAt.*\n/);
    return { ids, stuckAt: doomed.records()[0].stuckAt as number };
  }

  /** Waits until only tasks before `from` have a lease, and returns those that another worker then runs. */
  async function runTheRest(ids: string[], from: number) {
    const { client } = fleet.redis;
    const later = new Set(ids.slice(from));
    await expect.poll(() => client.exists([...later].map((id) => keyOf(`${id}:lock`)))).toBe(0);
    const ran: number[] = [];
    const tasks = [defineTask({ name: 'quick', run: (n: number) => void ran.push(n) })];
    // It claims nothing, and only rescues.
    await fleet.worker({ tasks, lease: '1s', concurrency: 0 });
    await expect
      .poll(async () => (await client.lrange(keyOf('active'), 0, -1)).some((id) => later.has(id)))
      .toBe(false);
    await fleet.worker({ tasks, concurrency: 1 });
    await reaches(fleet.producer(), ids.at(-1)!, 'completed');
    return ran;
  }

  it('when it dies, which repeats a bounded number of tasks', async () => {
    const { ids, stuckAt } = await loseWorker(3000, 2500);
    expect(await fleet.redis.client.llen(keyOf('active'))).toBeLessThanOrEqual(MAX_PREFETCHED + 1);
    const ran = await runTheRest(ids, 0);
    expect(ran).toEqual(numbers(ids.length - ran[0]!, ran[0]));
    expect(stuckAt - ran[0]!).toBeOneOf(numbers(MAX_PREFETCHED + 1));
  });

  it('when a handler blocks, while the tasks that have started keep their leases', async () => {
    const { ids, stuckAt } = await loseWorker(TASKS);
    expect(await runTheRest(ids, stuckAt + 1)).toEqual(numbers(TASKS - stuckAt - 1, stuckAt + 1));
  });
});
