import { Queue, Worker } from 'bullmq';
import { createAdmin, createScheduler, createSingleton, defineQueue, defineTask, PermanentError } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const { redis } = fleet;
const MIB = 1024 * 1024;
const text = (bytes: number) => 'x'.repeat(bytes);
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const countIn = (set: string, queue = 'default') => redis.client.zcard(`${redis.namespace}:{${queue}}:${set}`);
const usedMemory = async () => Number(/used_memory:(\d+)/.exec(await redis.client.info('memory'))![1]);

/** A number asks for a result of that size. */
const run = (input: unknown) => {
  if (String(input).startsWith('fail')) throw new PermanentError('As asked.');
  return typeof input === 'number' ? text(input) : String(input).length;
};
const work = defineTask({ name: 'work', run });
const workOn = (options: Parameters<typeof defineQueue>[0]) =>
  defineTask({ name: 'work', queue: defineQueue(options), run });

async function limitMemory(maxmemory: string, policy = 'noeviction') {
  await redis.client.flushall();
  await redis.client.config('SET', 'maxmemory', maxmemory, 'maxmemory-policy', policy);
  onTestFinished(async () => {
    await redis.client.config('SET', 'maxmemory', '0', 'maxmemory-policy', 'noeviction');
  });
}

function admin(options = {}) {
  const created = createAdmin({ ...redis.options, ...options });
  onTestFinished(() => created.close());
  return created;
}

describe('a queue without keep', () => {
  test('stays well below maxmemory, and knows the outcomes of the tasks that it has removed', async () => {
    await limitMemory('60mb');
    const producer = fleet.producer();
    await fleet.worker({ tasks: [work] });
    const ids: string[] = [];
    while (ids.length < 100) await producer.result(ids[ids.push(await producer.enqueue(work, text(MIB))) - 1]!);
    expect(await countIn('completed')).toBeLessThan(10);
    expect(await usedMemory()).toBeLessThan(30 * MIB);
    expect(await producer.result(work, ids[0]!)).toBe(MIB);
    expect(await producer.get(ids[0]!)).toMatchObject({ task: 'work', state: 'completed', result: MIB, attempts: 1 });
    expect(await producer.dequeue(ids[0]!)).toBe('finished');
    await admin().tasks.delete(ids[0]!);
    expect(await producer.get(ids[0]!)).toBeUndefined();
  });

  test('leaves room however many queues there are, and names retention for a result that is gone', async () => {
    await limitMemory('60mb');
    const tasks = upTo(10).map((number) => defineTask({ name: 'work', queue: `q${number}`, run }));
    const producer = fleet.producer();
    await fleet.worker({ tasks });
    const ids: string[] = [];
    for (const task of tasks) {
      for (let count = 0; count < 20; count++) {
        await producer.result(ids[ids.push(await producer.enqueue(task, MIB / 2)) - 1]!);
      }
    }
    await expect(producer.result(ids[20 * 9]!)).rejects.toMatchObject({
      code: 'NOT_FOUND',
      message: expect.stringContaining('retention'),
    });
    expect(await producer.result(ids.at(-1)!)).toHaveLength(MIB / 2);
  });

  test('counts payloads of a few kilobytes from the first, though each queue has few tasks', async () => {
    await limitMemory('24mb');
    const tasks = upTo(16).map((number) => workOn({ name: `q${number}` }));
    const producer = fleet.producer();
    await fleet.worker({ tasks, concurrency: 50 });
    await Promise.all(tasks.map((task) => producer.enqueue(task, 1000)));
    const weighedQueues = async () => (await redis.keys()).filter((key) => key.endsWith('sizes:completed'));
    await expect.poll(weighedQueues).toHaveLength(tasks.length);
    for (const task of tasks) {
      const ids = await producer.enqueueMany(task, Array(480).fill(text(3000)));
      await producer.result(ids.at(-1)!);
    }
    await expect.poll(() => countIn('completed', 'q15')).toBeLessThan(240);
  });

  test('leaves room though one task in each shard would fill Redis', async () => {
    await limitMemory('30mb');
    const wide = workOn({ name: 'wide', shards: 48 });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [wide] });
    for (let count = 0; count < 48; count++) await producer.result(await producer.enqueue(wide, text(MIB)));
    expect(await usedMemory()).toBeLessThan(28 * MIB);
  });

  test('counts what a task has written beside its input and result', async () => {
    await limitMemory('40mb');
    const saves = defineTask({ name: 'saves', run: (_: undefined, ctx) => ctx.checkpoint.set(text(MIB)) });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [saves] });
    for (let count = 0; count < 60; count++) await producer.result(await producer.enqueue(saves));
    await expect.poll(() => countIn('completed')).toBeLessThan(5);
  });

  test('frees a Redis that was full of completed tasks before', async () => {
    const producer = fleet.producer();
    await limitMemory('0');
    const hoarding = await fleet.worker({ tasks: [workOn({ name: 'default', keep: { completed: { count: 100 } } })] });
    for (const id of await producer.enqueueMany(work, Array(30).fill(text(MIB)))) await producer.result(id);
    await hoarding.stop();
    await redis.client.config('SET', 'maxmemory', '30mb');
    await expect(producer.enqueue(work, 1)).rejects.toMatchObject({ code: 'REDIS_FULL' });
    await fleet.worker({ tasks: [workOn({ name: 'default' })], lease: '1s' });
    await expect.poll(usedMemory).toBeLessThan(15 * MIB);
  });

  test('gives every result of a batch that is larger than its count', async () => {
    const double = defineTask({ name: 'double', run: (number: number) => 2 * number });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(double, upTo(12_000));
    const completed = (await fleet.worker({ tasks: [double], concurrency: 200 })).seen('task:completed');
    await expect.poll(() => completed.length).toBe(12_000);
    await expect.poll(() => countIn('completed')).toBe(10_000);
    expect(await Promise.all(ids.map((id) => producer.result(id)))).toEqual(upTo(12_000).map((number) => 2 * number));

    const pages = (await redis.keys()).filter((key) => key.includes(':outcomes:'));
    expect(await redis.client.pttl(pages[0]!)).toBeGreaterThan(9 * 60_000);
    expect(await redis.client.pttl(pages[0]!)).toBeLessThanOrEqual(10 * 60_000);
  });

  test('gives up whole tasks before outcomes when its budget is tight', async () => {
    await limitMemory('0');
    // Earlier tests leave Redis with scripts and buffers, which are no part of the room.
    await limitMemory(String(Math.round(((await usedMemory()) + 16 * MIB) / 0.75)));
    const producer = fleet.producer();
    const completed = (await fleet.worker({ tasks: [work], concurrency: 200 })).seen('task:completed');
    const ids: string[] = [];
    while (ids.length < 15_000) {
      ids.push(...(await producer.enqueueMany(work, Array(1000).fill(1))));
      await expect.poll(() => completed.length).toBe(ids.length);
    }
    expect(await producer.result(ids[0]!)).toBe('x');
  });

  test('keeps its failures whatever their size, as a keep that was written keeps completed tasks', async () => {
    await limitMemory('60mb');
    const written = workOn({ name: 'written', keep: { completed: { age: '1d' } } });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [work, written], lease: '1s' });
    for (let count = 0; count < 14; count++) {
      await producer.result(await producer.enqueue(written, text(MIB)));
      await reaches(producer, await producer.enqueue(work, `fail${text(MIB)}`), 'failed');
    }
    await worker.stop();
    expect([await countIn('failed'), await countIn('completed', 'written')]).toEqual([14, 14]);
  });
});

describe('keep with bytes', () => {
  test.each([
    ['completed', text(10_000)],
    ['failed', `fail${text(10_000)}`],
  ])('keeps the newest %s tasks that fit', async (set, input) => {
    const task = workOn({ name: 'default', keep: { [set]: { bytes: 55_000 } } });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task], lease: '1s' });
    const ids: string[] = [];
    for (let count = 0; count < 12; count++) {
      await reaches(producer, ids[ids.push(await producer.enqueue(task, input)) - 1]!, set);
    }
    const kept = set === 'failed' ? 4 : 5;
    await expect
      .poll(() => redis.client.zrange(`${redis.namespace}:{default}:${set}`, '0', '-1'))
      .toEqual(ids.slice(-kept));
    expect((await admin().queues.get('default'))?.keep[set as 'failed'].bytes).toBe(55_000);
  });

  test('does not count the tasks that an operator has deleted', async () => {
    const task = workOn({ name: 'default', keep: { failed: { bytes: 2.5 * MIB } } });
    const producer = fleet.producer();
    const worker = await fleet.worker({ tasks: [task], lease: '1s' });
    const fail = async (bytes: number) =>
      (await reaches(producer, await producer.enqueue(task, `fail${text(bytes)}`), 'failed')).id;
    const [small, large] = [await fail(10), await fail(2 * MIB)];
    await expect.poll(() => redis.client.hlen(`${redis.namespace}:own:{default}:sizes:failed`)).toBe(2);
    await admin().tasks.delete(large);
    const next = await fail(2 * MIB);
    await worker.stop();
    expect(await redis.client.zrange(`${redis.namespace}:{default}:failed`, '0', '-1')).toEqual([small, next]);
  });
});

test.each([{ count: 30 }, { bytes: 100_000 }])(
  'cancelled and expired tasks never push out a failure, under %o',
  async (failed) => {
    const task = workOn({ name: 'default', keep: { failed } });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task], lease: '1s' });
    const failures = await producer.enqueueMany(task, Array(20).fill('fail'));
    await expect.poll(() => countIn('failed')).toBe(20);
    await admin().queues.pause('default');
    await producer.enqueueMany(task, Array(100).fill(text(2000)), { expiresIn: 1 });
    for (const id of await producer.enqueueMany(task, Array(100).fill(text(2000)))) await producer.dequeue(id);
    await expect.poll(() => countIn('prioritized')).toBe(0);
    await expect.poll(() => countIn('failed')).toBeLessThan(50);
    for (const id of failures) expect((await producer.get(id))?.state).toBe('failed');
    expect(await redis.client.hget(`${redis.namespace}:own:{default}:totals`, 'droppedFailed')).toBeNull();
  },
);

describe('an adopted queue without keep', () => {
  const MONTH = 30 * 86_400_000;

  function adopt() {
    const options = { connection: { port: redis.server.port }, prefix: `bull-${redis.namespace}` };
    const stock = new Queue('mail', options);
    onTestFinished(() => stock.close());
    const task = workOn({ name: 'mail', bullmq: { prefix: options.prefix } });
    const idsIn = (set: string) => redis.client.zrange(stock.toKey(set), '0', '-1');
    const age = async (set: string, ids: string[]) => {
      for (const id of ids) await redis.client.zincrby(stock.toKey(set), -MONTH, id);
    };
    return { options, stock, task, idsIn, age };
  }

  test("keeps BullMQ's old jobs, and removes Drover's own by the defaults", async () => {
    const { options, stock, task, idsIn, age } = adopt();
    const stockWorker = new Worker('mail', async (job) => run(job.data), options);
    await stock.addBulk(['fine', 'fine', 'fail'].map((data) => ({ name: 'work', data })));
    await expect.poll(() => stock.getJobCounts('completed', 'failed')).toEqual({ completed: 2, failed: 1 });
    await stockWorker.close();

    const producer = fleet.producer();
    const first = await fleet.worker({ tasks: [task] });
    const ours = await producer.enqueueMany(task, ['fine', 'fail']);
    await Promise.allSettled(ours.map((id) => producer.result(id)));
    await first.stop();
    for (const set of ['completed', 'failed']) await age(set, await idsIn(set));
    // As when an older release ended them.
    await redis.client.del((await redis.keys()).filter((key) => /:(kept|ours:\w+)$/.test(key)));

    await fleet.worker({ tasks: [task], lease: '1s' });
    await expect.poll(async () => [await idsIn('completed'), await idsIn('failed')]).toEqual([['1', '2'], ['3']]);
  });

  test("follows a job's own removeOnComplete and removeOnFail, which spare Drover's tasks", async () => {
    const { stock, task, idsIn, age } = adopt();
    const producer = fleet.producer();
    await fleet.worker({ tasks: [task], concurrency: 1 });
    const ours = await producer.enqueue(task, 'fine');
    await producer.result(ours);
    for (const number of upTo(6)) {
      await stock.add('work', 'fine', { removeOnComplete: 2, jobId: `job${number}` });
      await reaches(producer, `mail:job${number}`, 'completed');
    }
    await expect.poll(() => idsIn('completed')).toEqual([ours, 'job4', 'job5']);

    await stock.add('work', 'fail', { jobId: 'old' });
    await reaches(producer, 'mail:old', 'failed');
    await age('failed', ['old']);
    await stock.add('work', 'fail', { jobId: 'new', removeOnFail: { age: 3600 } });
    await expect.poll(() => idsIn('failed')).toEqual(['new']);
  });
});

describe('a Redis that evicts', () => {
  const refusal = { code: 'INCOMPATIBLE', message: expect.stringMatching(/volatile-lru.*noeviction.*allowEviction/) };

  test('is refused by every client before anything is written, and doctor says why', async () => {
    await limitMemory('100mb', 'volatile-lru');
    await expect(fleet.producer().enqueue(work, 1)).rejects.toMatchObject(refusal);
    await expect(fleet.worker({ tasks: [work] })).rejects.toMatchObject(refusal);
    await expect(createScheduler(redis.options).start()).rejects.toMatchObject(refusal);
    await expect(createSingleton({ ...redis.options, name: 'one' }, () => {}).start()).rejects.toMatchObject(refusal);
    await expect(admin().blobs.put('text')).rejects.toMatchObject(refusal);
    await expect(admin().queues.list()).rejects.toMatchObject(refusal);
    expect(await redis.keys()).toEqual([]);
    const problems = (await admin().doctor()).filter(({ status }) => status === 'problem');
    expect(problems).toMatchObject([{ check: 'eviction', message: expect.stringContaining('volatile-lru') }]);
  });

  test('is used with allowEviction', async () => {
    await limitMemory('100mb', 'allkeys-lru');
    const producer = fleet.producer({ allowEviction: true });
    await fleet.worker({ tasks: [work], allowEviction: true, scheduler: true });
    expect(await producer.result(await producer.enqueue(work, 2))).toBe('xx');
  });

  test('is not refused if it has no maxmemory, or hides its policy', async () => {
    await limitMemory('0', 'volatile-lru');
    await fleet.producer().enqueue(work, 1);
    await redis.client.config('SET', 'maxmemory', '100mb');
    await redis.client.acl('SETUSER', 'blind', 'on', '>secret', '~*', '&*', '+@all', '-info');
    const blind = { port: redis.server.port, username: 'blind', password: 'secret' };
    const producer = fleet.producer({ redis: blind });
    await fleet.worker({ redis: blind, tasks: [work] });
    expect(await producer.result(await producer.enqueue(work, MIB))).toHaveLength(MIB);
  });
});
