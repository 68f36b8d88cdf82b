import { deferred } from '@drover/core';
import { defineBatchTask, defineQueue, defineTask, PermanentError } from 'drovermq';
import { Queue } from 'bullmq';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const range = (length: number) => Array.from({ length }, (_, n) => n);
const tick = (millis: number) => new Promise((resolve) => setTimeout(resolve, millis));
const leftovers = async () =>
  (await fleet.redis.keys()).filter((key) => /:(held:|admitted:|keys$|keying$|waiting-children$)/.test(key));

describe('keys', () => {
  it("does not let one key's backlog delay another's task, and holds no slot for it", async () => {
    const ran: string[] = [];
    const task = defineTask({
      name: 'task',
      key: { of: (tenant: string) => tenant },
      run: (tenant: string) => ran.push(tenant),
    });
    const producer = fleet.producer();
    const [, held] = await producer.enqueueMany(
      task,
      range(5000).map(() => 'big'),
    );
    const single = await producer.enqueue(task, 'small');
    expect(await producer.get(held!)).toMatchObject({ state: 'waiting', key: 'big' });
    expect(await producer.dequeue(held!)).toBe('cancelled');
    await fleet.worker({ tasks: [task], concurrency: 1 });
    await producer.result(single);
    expect(ran.indexOf('small')).toBe(1);
  });

  it.each([
    [true, ['a1', 'a2', 'b1']],
    [false, ['a1', 'b1', 'a2']],
  ])('with ordered: %s, runs around a backoff as %j', async (ordered, expected) => {
    const ran: string[] = [];
    const task = defineTask({
      name: 'task',
      backoff: 50,
      key: { of: () => 'k', ordered },
      run: (name: string, { attempt }) => {
        ran.push(name + attempt);
        if (name === 'a' && attempt === 1) throw new Error('once');
      },
    });
    await fleet.producer().enqueueMany(task, ['a', 'b']);
    await fleet.worker({ tasks: [task] });
    await expect.poll(() => ran).toEqual(expected);
    await expect.poll(leftovers).toEqual([]);
  });

  it('shares limits within a group, and takes the key option by name', async () => {
    const [running, finish] = [deferred(), deferred()];
    const key = { of: (_: unknown) => 'from input', group: 'account' };
    const first = defineTask({ name: 'first', key, run: () => (running.resolve(), finish.promise) });
    const second = defineTask({ name: 'second', key, run: () => {} });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [first, second] });
    await producer.enqueue(first, 1, { key: 7 });
    await running.promise;
    const sameKey = await producer.enqueue('second', 1, { queue: 'default', key: '7' });
    await producer.result(await producer.enqueue(second, 1));
    await reaches(producer, sameKey, 'waiting');
    finish.resolve();
    await producer.result(sameKey);
  });

  it('paces each key by its own rate limit', async () => {
    const task = defineTask({
      name: 'task',
      key: { of: (host: string) => host, concurrency: 5, rateLimit: { max: 2, per: 300 } },
      run: () => {},
    });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(task, ['a', 'a', 'a', 'a', 'a', 'b']);
    await Promise.all(range(2).map(() => fleet.worker({ tasks: [task], concurrency: 6 })));
    const starts = await Promise.all(
      ids.map(async (id) => (await reaches(producer, id, 'completed')).startedAt!.getTime()),
    );
    expect(starts[2]! - starts[0]!).toBeGreaterThanOrEqual(299);
    expect(starts[4]! - starts[2]!).toBeGreaterThanOrEqual(299);
    expect(starts[5]).toBeLessThan(starts[2]!);
  });

  it('fails a task whose key cannot be worked out, and goes on', async () => {
    const task = defineTask({
      name: 'task',
      key: { of: (input: { tenant: string }) => input.tenant, ordered: true },
      run: () => 'ran',
    });
    const producer = fleet.producer();
    await expect(producer.enqueue(task, {} as never)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    const [bad, good] = await producer.enqueueMany('task', [null, { tenant: 'a' }], { queue: 'default' });
    await fleet.worker({ tasks: [task] });
    await expect(producer.result(bad!)).rejects.toThrow(/key\.of/);
    expect(await producer.result(good!)).toBe('ran');
  });

  it('keeps order and limits under retries, cancellations and lost workers', async () => {
    const plan = fc.record({
      key: fc.nat(3),
      failures: fc.nat(2),
      byName: fc.boolean(),
      cancel: fc.nat(9),
      crash: fc.nat(14),
      millis: fc.nat(3),
    });
    let round = 0;
    const property = fc.asyncProperty(
      fc.array(plan, { minLength: 30, maxLength: 60 }),
      fc.nat(2),
      async (plans, extra) => {
        const [ordered, concurrency, queue] = [extra === 0, extra + 1, `q${round++}`];
        const [running, started, violations] = [[0, 0, 0, 0], new Map<number, number[]>(), [] as string[]];
        const crashed = new Set<number>();
        const task = defineTask({
          name: 'task',
          queue,
          backoff: 2,
          key: { of: (n: number) => plans[n]!.key, ordered, concurrency },
          run: async (n: number, ctx) => {
            const { key, failures, crash, millis } = plans[n]!;
            started.set(key, [...(started.get(key) ?? []), n]);
            if (++running[key]! > concurrency) violations.push(`key ${key} over its limit at ${n}`);
            await tick(millis);
            running[key]!--;
            if (crash === 0 && !crashed.has(n)) {
              // As if its worker had died here: the lease passes from it and then runs out.
              crashed.add(n);
              await fleet.redis.client.set(`${fleet.redis.namespace}:{${queue}}:${ctx.id}:lock`, 'dead', 'PX', 100);
            }
            if (ctx.attempt <= failures) throw new Error('planned');
          },
        });
        const workers = await Promise.all(
          range(3).map(() => fleet.worker({ tasks: [task], concurrency: 8, lease: '2s' })),
        );
        const producer = fleet.producer();
        const ids = await Promise.all(
          plans.map(({ byName }, n) => (byName ? producer.enqueue('task', n, { queue }) : producer.enqueue(task, n))),
        );
        const outcomes = await Promise.all(
          ids.map(async (id, n) => (plans[n]!.cancel === 0 ? producer.dequeue(id) : 'left')),
        );
        const ends = await Promise.allSettled(ids.map((id) => producer.result(id)));
        await Promise.all(workers.map((worker) => worker.stop()));

        expect(violations).toEqual([]);
        expect(ends.map(({ status }) => status)).toEqual(
          outcomes.map((outcome) => (outcome.startsWith('cancel') ? 'rejected' : 'fulfilled')),
        );
        for (const order of ordered ? started.values() : []) expect(order).toEqual(order.toSorted((a, b) => a - b));
        expect(await leftovers()).toEqual([]);
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 6, endOnFailure: true });
  });

  it('puts a task that fell due before one that was enqueued later', async () => {
    const ran: string[] = [];
    const task = defineTask({
      name: 'task',
      key: { of: () => 'k', ordered: true },
      run: (name: string) => ran.push(name),
    });
    const producer = fleet.producer();
    await reaches(producer, await producer.enqueueIn(20, task, 'first'), 'waiting');
    await producer.enqueue(task, 'second');
    await fleet.worker({ tasks: [task] });
    await expect.poll(() => ran).toEqual(['first', 'second']);
  });

  it("keeps the order of a stock client's jobs while several workers key them", async () => {
    const ran = range(100).map((): number[] => []);
    const keyOf = (n: number) => Math.floor(n / 6);
    const task = defineTask({
      name: 'task',
      key: { of: keyOf, ordered: true },
      run: (n: number) => ran[keyOf(n)]!.push(n),
    });
    await Promise.all(range(3).map(() => fleet.worker({ tasks: [task], concurrency: 4 })));
    const stock = new Queue('{default}', { prefix: fleet.redis.namespace, connection: fleet.redis.client });
    await stock.addBulk(range(600).map((data) => ({ name: 'task', data })));
    await stock.close();
    await expect.poll(() => ran.flat()).toEqual(range(600));
  });

  it('holds a lowered limit for tasks that were admitted under the old one', async () => {
    const seen = { now: 0, most: 0 };
    const withLimit = (concurrency: number) =>
      defineTask({
        name: 'task',
        key: { of: () => 'k', concurrency },
        run: async () => {
          seen.most = Math.max(seen.most, ++seen.now);
          await tick(3);
          seen.now--;
        },
      });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(withLimit(8), range(12));
    await fleet.worker({ tasks: [withLimit(1)], concurrency: 10 });
    await Promise.all(ids.map((id) => producer.result(id)));
    expect(seen.most).toBe(1);
  });

  it("gives back nothing of the queue's rate limit for a task that was only claimed for its key", async () => {
    const task = defineTask({
      name: 'task',
      queue: defineQueue({ name: 'q', rateLimit: { max: 2, per: '1h' } }),
      run: () => {},
    });
    const producer = fleet.producer();
    await Promise.all(
      range(10).flatMap((n) => [producer.enqueue('unknown', n, { queue: 'q', key: n }), producer.enqueue(task, n)]),
    );
    const worker = fleet.idleWorker({ tasks: [task] });
    const [started, idle] = [worker.seen('task:started'), worker.seen('worker:idle')];
    await worker.start();
    await expect.poll(() => idle).not.toEqual([]);
    expect(started).toHaveLength(2);
  });

  it('keys a task that came to a sharded queue without its key', async () => {
    const seen = { now: 0, most: 0 };
    const task = defineTask({
      name: 'task',
      queue: defineQueue({ name: 'wide', shards: 4 }),
      key: { of: () => 'one' },
      run: async (n: number) => {
        seen.most = Math.max(seen.most, ++seen.now);
        await tick(3);
        seen.now--;
        return n;
      },
    });
    await fleet.worker({ tasks: [task] });
    const producer = fleet.producer();
    const ids: string[] = [];
    for (const n of range(12)) ids.push(await producer.enqueue('task', n, { queue: 'wide' }));
    expect(await Promise.all(ids.map((id) => producer.result(id)))).toEqual(range(12));
    expect(seen.most).toBe(1);
  });
});

describe('batch tasks', () => {
  it('hands over up to size tasks in one slot, and the rest after the wait', async () => {
    const sizes: number[] = [];
    const task = defineBatchTask<number, number>({
      name: 'task',
      size: 10,
      wait: 50,
      run: (items) => (sizes.push(items.length), items.map(({ input }) => input * 2)),
    });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(task, range(25));
    await fleet.worker({ tasks: [task], concurrency: 1 });
    expect(await Promise.all(ids.map((id) => producer.result(id)))).toEqual(range(25).map((n) => n * 2));
    expect(sizes).toEqual([10, 10, 5]);
  });

  it('lets tasks join a batch that is gathering, and leave it by cancellation', async () => {
    const task = defineBatchTask<string, string[]>({
      name: 'task',
      size: 3,
      wait: '1h',
      run: (items) => items.map(() => items.map(({ input }) => input)),
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task], concurrency: 1 });
    const [a, b] = await producer.enqueueMany(task, ['a', 'b']);
    await reaches(producer, b!, 'running');
    await producer.dequeue(b!);
    await reaches(producer, b!, 'cancelled');
    await producer.enqueueMany(task, ['c', 'd']);
    expect(await producer.result(a!)).toEqual(['a', 'c', 'd']);
  });

  it('gives each task its own result, retries and pass through the middleware', async () => {
    const task = defineBatchTask<string, string>({
      name: 'task',
      wait: 10,
      backoff: 0,
      run: (items) =>
        items.map(({ input, attempt }) =>
          input === 'bad'
            ? new PermanentError('bad')
            : input === 'flaky' && attempt === 1
              ? new Error('once')
              : `${input} ${attempt}`,
        ),
    });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(task, ['good', 'flaky', 'bad', 'cached']);
    await fleet.worker({
      tasks: [task],
      middleware: [(ctx, next) => (ctx.input === 'cached' ? 'from cache' : next())],
    });
    const results = await Promise.all(ids.map((id) => producer.result(id).catch((error) => error.code)));
    expect(results).toEqual(['good 1', 'flaky 2', 'TASK_FAILED', 'from cache']);
  });

  it('goes back to blocking while it gathers, also with a delayed task in the queue', async () => {
    const task = defineBatchTask({ name: 'task', wait: 500, run: () => {} });
    const producer = fleet.producer();
    const scripts = async () => Number(/evalsha:calls=(\d+)/.exec(await fleet.redis.client.info('commandstats'))?.[1]);
    await producer.enqueueIn('1h', task, 0);
    await fleet.worker({ tasks: [task], concurrency: 1 });
    const before = await scripts();
    await producer.result(await producer.enqueue(task, 1));
    expect((await scripts()) - before).toBeLessThan(50);
  });

  it('says so when the handler returns the wrong number of results', async () => {
    const task = defineBatchTask({ name: 'task', wait: 0, run: () => [] });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task] });
    await expect(producer.result(await producer.enqueue(task, 1))).rejects.toThrow(
      /given 1 items but returned 0 results/,
    );
  });
});
