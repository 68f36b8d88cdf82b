import { TASK_STATES } from '@drover/core';
import { Queue } from 'bullmq';
import { defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useRedis } from '../support/redis.js';
import { listAll, numbered, obedientTask, openFleet } from './fleet.js';

const redis = useRedis();

describe.each([1, 3])('a queue of %i shards', (shards) => {
  const mail = defineQueue({ name: 'mail', shards });
  const obey = obedientTask(mail);

  test('counts and lists every state alike', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    const keyed = defineTask({ name: 'keyed', queue: mail, key: { of: () => 'one' }, run: obey.run as never });
    const nap = defineWorkflow({ name: 'nap', queue: mail, steps: (w) => [w.sleep('nap', '1h')] });
    const listen = defineWorkflow({ name: 'listen', queue: mail, steps: (w) => [w.waitFor('go' as never)] });
    await producer.enqueueMany(obey, [{}, {}, {}, { fail: 'no' }, { fail: 'no' }, { retry: true }]);
    await producer.enqueueMany(keyed, [{ hang: true }, { hang: true }, { hang: true }]);
    await Promise.all([producer.enqueue(nap), producer.enqueue(listen)]);
    await producer.enqueueIn('1h', obey, {});
    await producer.dequeue(await producer.enqueue(obey, {}));
    await producer.enqueue('nobody', {}, { queue: mail, expiresIn: 1 });
    await work({ tasks: [obey, keyed, nap, listen] });

    const expected = { scheduled: 1, waiting: 2, running: 1, retrying: 1, suspended: 2 };
    const all = { ...expected, completed: 3, failed: 2, cancelled: 1, expired: 1 };
    await expect.poll(() => counts('mail')).toEqual(all);
    for (const state of TASK_STATES) {
      expect((await listAll(admin, { state })).map((task) => task.state)).toEqual(Array(all[state]).fill(state));
      expect(await admin.tasks.count({ queue: 'mail', state })).toBe(all[state]);
    }
    await expect
      .poll(() => admin.queues.get('mail'))
      .toMatchObject({
        shards,
        totals: { completed: 3, failed: 2 },
        nodes: [{ running: 1 }],
        tasks: ['keyed', 'listen', 'nap', 'obey'],
        warnings: [],
      });
  });

  test('pause and a concurrency of 0 both hold tasks back, until they are lifted', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    const witness = obedientTask('other', 'witness');
    await work({ tasks: [obey, witness] });
    for (const [hold, lift] of [
      [() => admin.queues.pause('mail'), () => admin.queues.resume('mail')],
      [() => admin.queues.update('mail', { concurrency: 0 }), () => admin.queues.update('mail', { concurrency: null })],
    ]) {
      await hold!();
      await producer.enqueueMany(obey, numbered(6));
      await producer.result(await producer.enqueue(witness, {}));
      expect(await counts('mail')).toMatchObject({ waiting: 6, running: 0 });
      await lift!();
      await expect.poll(() => counts('mail')).toMatchObject({ waiting: 0, running: 0 });
    }
  });

  test("an operator's values outlast the code's until they are cleared", async () => {
    const { admin, work } = openFleet(redis.options);
    const tasks = [
      obedientTask(defineQueue({ name: 'mail', shards, concurrency: 20, keep: { failed: { age: '1h' } } })),
    ];
    await (await work({ tasks })).stop();
    await admin.queues.update('mail', {
      concurrency: 7,
      rateLimit: { max: 10, per: '1s' },
      keep: { failed: { count: 5 } },
    });
    await work({ tasks });
    expect(await admin.queues.get('mail')).toMatchObject({
      concurrency: 7,
      rateLimit: { max: 10, per: 1000 },
      keep: { completed: { count: 10_000 }, failed: { count: 5, age: 3_600_000 } },
      overridden: ['concurrency', 'rateLimit', 'keep'],
    });
    const cleared = await admin.queues.update('mail', { concurrency: null, rateLimit: null, keep: null });
    expect(cleared).toMatchObject({ concurrency: 20, keep: { failed: { count: 100_000 } }, overridden: [] });
    expect(cleared.rateLimit).toBeUndefined();
  });

  test('drain deletes what has yet to run, frees unique keys and tells those who wait', async () => {
    const { admin, producer, counts } = openFleet(redis.options);
    await producer.enqueueMany(obey, numbered(700));
    await producer.enqueueIn('1h', obey, {});
    await producer.dequeue(await producer.enqueue(obey, {}));
    const first = await producer.enqueue(obey, {}, { unique: { key: 'u' } });
    const awaited = producer.result(first).catch((error) => error.code);

    expect(await admin.queues.drain('mail')).toBe(702);
    expect(await counts('mail')).toMatchObject({ waiting: 0, scheduled: 0, cancelled: 1 });
    expect(await awaited).toMatch(/TASK_CANCELLED|NOT_FOUND/);
    expect(await producer.enqueue(obey, {}, { unique: { key: 'u' } })).not.toBe(first);
  });

  test('delete is refused while tasks remain; forced, it strands no caller and leaves no lasting key', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    const caller = defineWorkflow({ name: 'caller', queue: 'other', steps: (w) => [w.call('call', obey, () => ({}))] });
    await work({ tasks: [caller] });
    const run = await producer.enqueue(caller);
    await producer.enqueueMany(obey, numbered(5), { key: 'tenant' });
    await producer.enqueueEvery('1h', obey, {}, { startAt: Date.now() + 3_600_000 });
    await expect.poll(() => counts('mail')).toMatchObject({ waiting: 6 });

    await expect(admin.queues.delete('mail')).rejects.toMatchObject({ code: 'CONFLICT' });
    await admin.queues.delete('mail', { force: true });

    await expect(producer.result(run)).rejects.toMatchObject({ code: 'TASK_FAILED' });
    expect((await admin.queues.list()).map(({ name }) => name)).toEqual(['other']);
    for (const key of await redis.keys()) {
      if (key.includes('{mail')) expect([key, await redis.client.pttl(key)]).not.toContain(-1);
    }
    await producer.enqueue(obey, {});
    await expect.poll(() => counts('mail')).toMatchObject({ waiting: 1 });
  });
});

test('a forced delete aborts what is running', async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  let signal: AbortSignal | undefined;
  const run = (_: unknown, ctx: { signal: AbortSignal }) =>
    new Promise((resolve) => (signal = ctx.signal).addEventListener('abort', resolve));
  const hang = defineTask({ name: 'hang', run });
  await work({ tasks: [hang] });
  const id = await producer.enqueue(hang);
  await expect.poll(() => signal && counts('default')).toMatchObject({ running: 1 });
  await admin.queues.delete('default', { force: true });
  await expect.poll(() => signal?.aborted).toBe(true);
  expect(await admin.tasks.get(id)).toBeUndefined();
});

test('create, and what is refused', async () => {
  const { admin } = openFleet(redis.options);
  expect(await admin.queues.create({ name: 'mail', concurrency: 3 })).toMatchObject({
    concurrency: 3,
    paused: false,
    overridden: ['concurrency'],
  });
  await expect(admin.queues.create('mail')).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(admin.queues.create('no spaces')).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  await expect(admin.queues.update('mail', { concurrency: -1 })).rejects.toThrow(/concurrency must be/);
  await expect(admin.queues.update('mail', { concurency: 1 } as never)).rejects.toThrow(/Unknown option/);
  await expect(admin.queues.pause('mial')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(await admin.queues.get('mial')).toBeUndefined();
  await admin.queues.delete('mail');
  expect(await admin.queues.list()).toEqual([]);
});

test('the oldest ready task is found behind more urgent ones', async () => {
  const { admin, producer } = openFleet(redis.options);
  const obey = obedientTask('mail');
  const old = await producer.enqueue(obey, {}, { priority: 5 });
  await producer.enqueueMany(obey, numbered(200), ({ n }) => ({ priority: (n as number) % 2 ? 1 : 9 }));
  await redis.client.hincrby(`${redis.namespace}:{mail}:${old}`, 'timestamp', -3_600_000);
  expect((await admin.queues.get('mail'))?.oldestWaitingAge).toBeGreaterThanOrEqual(3_600_000);
  await admin.queues.drain('mail');
  expect((await admin.queues.get('mail'))?.oldestWaitingAge).toBeUndefined();
});

test('warns of what no live node can run', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const warnings = async () => (await admin.queues.get('mail'))?.warnings;
  await producer.enqueue('stray', {}, { queue: 'mail' });
  expect(await warnings()).toMatchObject([{ type: 'no-node' }]);
  await work({ tasks: [obedientTask('mail')] });
  await expect.poll(warnings).toMatchObject([{ type: 'no-handler', tasks: ['stray'] }]);
  expect(await admin.doctor()).toContainEqual(expect.objectContaining({ check: 'queues', status: 'problem' }));
  await work({ tasks: [obedientTask('mail', 'stray')] });
  await expect.poll(warnings).toEqual([]);
});

test("an adopted queue shows a stock client's jobs and limits", async () => {
  const { admin } = openFleet(redis.options);
  const stock = new Queue('legacy', { prefix: `${redis.namespace}-bull`, connection: { port: redis.server.port } });
  onTestFinished(() => stock.close());
  await stock.setGlobalConcurrency(4);
  await stock.addBulk(numbered(600).map(({ n }) => ({ name: (n as number) % 2 ? 'odd' : 'even', data: { n } })));
  await admin.queues.create({ name: 'legacy', bullmq: { prefix: `${redis.namespace}-bull` } });
  expect(await admin.queues.get('legacy')).toMatchObject({ concurrency: 4, counts: { waiting: 600 } });

  const page = await admin.tasks.list({ limit: 10 });
  expect(page.items[0]).toMatchObject({ id: 'legacy:1', inputPreview: '{"n":0}' });
  await admin.tasks.delete('legacy:1');
  expect((await admin.tasks.list({ limit: 1, cursor: page.cursor })).items[0]?.id).toBe('legacy:11');

  expect(await admin.tasks.bulk('delete', { task: 'odd' })).toEqual({ matched: 300, changed: 300 });
  expect(await stock.getWaitingCount()).toBe(299);
  await admin.queues.pause('legacy');
  expect(await stock.isPaused()).toBe(true);

  await stock.upsertJobScheduler('tick', { every: 60_000 });
  await admin.queues.delete('legacy', { force: true });
  expect(await stock.getJobCountByTypes()).toBe(0);
});
