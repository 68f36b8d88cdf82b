import { Worker } from 'bullmq';
import { createAdmin, defineBatchTask, defineQueue, defineTask, type TaskContext } from 'drovermq';
import { describe, expect, it, onTestFinished } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const range = (length: number) => Array.from({ length }, (_, n) => n);

function openAdmin() {
  const admin = createAdmin({ ...fleet.redis.options, timeout: '30s' });
  onTestFinished(() => admin.close());
  return admin;
}

/** Gathers the times at which Redis granted the starts. */
function startRecorder() {
  const times: number[] = [];
  return {
    times,
    record: async (ctx: Pick<TaskContext, 'id' | 'producer'>) =>
      void times.push((await ctx.producer.get(ctx.id))!.startedAt!.getTime()),
    most: (per: number) =>
      Math.max(...times.map((from) => times.filter((at) => at >= from && at <= from + per).length)),
  };
}

describe("a burst at a window's edge", () => {
  const rateLimit = { max: 12, per: 500 };
  const key = { of: () => 'k', concurrency: 50, rateLimit };

  it.each([
    ['a queue', { queue: defineQueue({ name: 'q', rateLimit }) }],
    ['a key that was idle', { key }],
    ['a key on a sharded queue', { key, queue: defineQueue({ name: 'q', shards: 4 }) }],
  ])('stays within the limit of %s, retries included', async (_, options) => {
    const starts = startRecorder();
    const task = defineTask({
      name: 'task',
      backoff: 0,
      ...options,
      async run(n: number, ctx) {
        await starts.record(ctx);
        if (n % 4 === 3 && ctx.attempt === 1) throw new Error('once');
      },
    });
    const producer = fleet.producer();
    await Promise.all(range(2).map(() => fleet.worker({ tasks: [task], concurrency: 20 })));
    await producer.enqueue(task, 0);
    const ids = await Promise.all(range(20).map((n) => producer.enqueueIn(350, task, n)));
    await Promise.all(ids.map((id) => producer.result(id)));
    expect(starts.times).toHaveLength(26);
    expect(starts.most(rateLimit.per)).toBeLessThanOrEqual(rateLimit.max);
  });

  it('stays within the limit for batch tasks, over shards', async () => {
    const starts = startRecorder();
    const task = defineBatchTask<number, void>({
      name: 'task',
      queue: defineQueue({ name: 'q', rateLimit, shards: 5 }),
      wait: 5,
      run: (items) => Promise.all(items.map(starts.record)),
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task] });
    for (const n of range(5)) await producer.enqueue(task, n);
    const ids = await Promise.all(range(20).map((n) => producer.enqueueIn(350, task, n)));
    await Promise.all(ids.map((id) => producer.result(id)));
    expect(starts.most(rateLimit.per)).toBeLessThanOrEqual(rateLimit.max);
  });
});

describe('a limit', () => {
  const hourly = (max: number) => ({ max, per: '1h' });

  it('gives a backlog on a sharded queue the whole of it', async () => {
    const queue = defineQueue({ name: 'q', rateLimit: hourly(10), shards: 4 });
    const task = defineTask({ name: 'task', queue, run: () => {} });
    const admin = openAdmin();
    await admin.producer.enqueueMany(task, range(20));
    await fleet.worker({ tasks: [task] });
    await expect.poll(async () => (await admin.queues.get('q'))?.counts).toMatchObject({ completed: 10, waiting: 10 });
  });

  it("gives a backlog that is enqueued by name the whole of an operator's", async () => {
    const task = defineTask({ name: 'task', queue: defineQueue({ name: 'q', shards: 4 }), run: () => {} });
    const admin = openAdmin();
    await admin.queues.create({ name: 'q', shards: 4, rateLimit: hourly(20) });
    for (const count of [8, 32]) await admin.producer.enqueueMany('task', range(count), { queue: 'q' });
    await fleet.worker({ tasks: [task] });
    await expect.poll(async () => (await admin.queues.get('q'))?.counts).toMatchObject({ completed: 20, waiting: 20 });
  });

  it('counts earlier starts when an operator changes it', async () => {
    const task = defineTask({ name: 'task', queue: defineQueue({ name: 'q', rateLimit: hourly(3) }), run: () => {} });
    const admin = openAdmin();
    const counts = async () => (await admin.queues.get('q'))?.counts;
    await admin.producer.enqueueMany(task, range(10));
    await fleet.worker({ tasks: [task] });
    await expect.poll(counts).toMatchObject({ completed: 3 });
    // As when the fixed window has just ended.
    await fleet.redis.client.del(`${fleet.redis.namespace}:{q}:limiter`);
    await admin.queues.update('q', { rateLimit: { max: 5, per: '1d' } });
    await expect.poll(counts).toMatchObject({ completed: 5, waiting: 5 });
    expect(await fleet.redis.client.pttl(`${fleet.redis.namespace}:own:{q}:starts`)).toBeGreaterThan(3_600_001);
  });

  it("ends a key's rest when a worker with a higher one starts", async () => {
    const withLimit = (max: number) =>
      defineTask({ name: 'task', key: { of: () => 'k', rateLimit: hourly(max) }, run: () => {} });
    const admin = openAdmin();
    const [, second] = await admin.producer.enqueueMany(withLimit(1), range(2));
    await fleet.worker({ tasks: [withLimit(1)] });
    await expect.poll(() => admin.keys.list('default')).toMatchObject([{ waiting: 1, active: 0 }]);
    await fleet.worker({ tasks: [withLimit(2)] });
    await reaches(admin.producer, second!, 'completed');
  });

  it('is not used up by a worker that has no handler for the task', async () => {
    const queue = defineQueue({ name: 'q', rateLimit: hourly(1) });
    const task = defineTask({ name: 'task', queue, key: { of: () => 'k', rateLimit: hourly(1) }, run: () => {} });
    const producer = fleet.producer();
    const id = await producer.enqueue(task);
    await fleet.worker({ tasks: [defineTask({ name: 'other', queue, run: () => {} })] });
    await expect.poll(() => fleet.redis.client.hget(`${fleet.redis.namespace}:{q}:${id}`, 'd.bounces')).not.toBeNull();
    await fleet.worker({ tasks: [task] });
    await reaches(producer, id, 'completed');
  });

  it('is not used up by a task that is cancelled between its claim and its start', async () => {
    const task = defineBatchTask<number, void>({
      name: 'task',
      queue: defineQueue({ name: 'q', rateLimit: hourly(1) }),
      wait: '1m',
      run: () => {},
    });
    const producer = fleet.producer();
    const [first, second] = await producer.enqueueMany(task, range(2));
    await fleet.worker({ tasks: [task] });
    await reaches(producer, first!, 'running');
    await producer.dequeue(first!);
    expect((await reaches(producer, first!, 'cancelled')).startedAt).toBeUndefined();
    await reaches(producer, second!, 'running');
  });

  it('is shared with a stock worker', async () => {
    const task = defineTask({ name: 'task', queue: defineQueue({ name: 'q', rateLimit: hourly(5) }), run: () => {} });
    const admin = openAdmin();
    const counts = async () => (await admin.queues.get('q'))?.counts;
    const first = await fleet.worker({ tasks: [task] });
    await admin.producer.enqueueMany(task, range(2));
    await expect.poll(counts).toMatchObject({ completed: 2 });
    await first.stop();

    const connection = fleet.redis.client.duplicate({ maxRetriesPerRequest: null });
    onTestFinished(() => connection.disconnect());
    const stock = new Worker('{q}', async () => {}, { prefix: fleet.redis.namespace, connection });
    await admin.producer.enqueueMany(task, range(2));
    await expect.poll(counts).toMatchObject({ completed: 4 });
    await stock.close();

    await admin.producer.enqueueMany(task, range(4));
    await fleet.worker({ tasks: [task] });
    await expect.poll(counts).toMatchObject({ completed: 5, waiting: 3 });
  });

  it.each([
    [/^rateLimit\.max must be at least 4/, { rateLimit: hourly(3) }],
    [/^concurrency must be 0 or at least 4/, { concurrency: 3 }],
  ])('is refused below the number of shards: %s', async (message, limits) => {
    const admin = openAdmin();
    expect(() => defineQueue({ name: 'q', shards: 4, ...limits })).toThrow(message);
    await expect(admin.queues.create({ name: 'q', shards: 4, ...limits })).rejects.toThrow(message);
    await admin.queues.create({ name: 'q', shards: 4, concurrency: 0 });
    await expect(admin.queues.update('q', limits)).rejects.toThrow(message);
    expect(await admin.queues.get('q')).toMatchObject({ concurrency: 0, overridden: ['concurrency'] });
  });

  it('holds on every shard if it was set before the queue had shards', async () => {
    const admin = openAdmin();
    await admin.queues.create({ name: 'q', rateLimit: hourly(8) });
    await fleet.worker({
      tasks: [defineTask({ name: 'task', queue: defineQueue({ name: 'q', shards: 4 }), run() {} })],
    });
    const metas = (await fleet.redis.client.keys(`${fleet.redis.namespace}:{q*}:meta`)).toSorted();
    expect(await Promise.all(metas.map((key) => fleet.redis.client.hget(key, 'max')))).toEqual(['2', '2', '2', '2']);
  });
});
