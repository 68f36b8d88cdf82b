import { createAdmin, createSingleton, defineQueue, defineSchedule, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { watchStarts } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { freePort, useRedis } from '../support/redis.js';
import { numbered, obedientTask, openFleet, type Order } from './fleet.js';

const redis = useRedis();
const obey = obedientTask('mail');

test("a node's concurrency changes live, kills nothing, and survives a restart", async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  const worker = await work({ tasks: [obey], name: 'host-a', concurrency: 1 });
  const starts = watchStarts(worker);
  const ids = await producer.enqueueMany(obey, Array(5).fill({ hang: true }));
  await expect
    .poll(() => admin.nodes.list())
    .toMatchObject([
      {
        name: 'host-a',
        state: 'live',
        pid: process.pid,
        concurrency: 1,
        running: 1,
        queues: ['mail'],
        tasks: ['obey'],
      },
    ]);

  const [node] = await admin.nodes.list();
  expect(await admin.nodes.update(node!.id, { concurrency: 3 })).toMatchObject([{ concurrency: 3, overridden: true }]);
  await starts(ids[2]!);
  await admin.nodes.update('host-a', { concurrency: 0 });
  expect(await counts('mail')).toMatchObject({ running: 3 });

  await worker.stop();
  await work({ tasks: [obey], name: 'host-a', concurrency: 1 });
  expect(await admin.nodes.list()).toMatchObject([{ concurrency: 0, running: 0 }]);
  await admin.nodes.update('host-a', { concurrency: null });
  await expect.poll(() => admin.nodes.list()).toMatchObject([{ concurrency: 1, overridden: false, running: 1 }]);
  await expect(admin.nodes.update('host-b', { concurrency: 1 })).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('a node that falls silent is shown as dead, and serves no queue', async () => {
  const { admin, work } = openFleet(redis.options);
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  await work({ tasks: [obey], redis: proxy.url, lease: '1s', scheduler: false });
  proxy.down();
  await expect.poll(() => admin.nodes.list()).toMatchObject([{ state: 'dead' }]);
  expect(await admin.queues.get('mail')).toMatchObject({ nodes: [], tasks: [] });
  proxy.heal();
});

describe.each([1, 3])('keys on %i shards', (shards) => {
  const queue = defineQueue({ name: 'mail', shards });
  const send = defineTask({
    name: 'send',
    queue,
    key: { of: (order: Order) => order.tenant as string },
    run: obey.run as never,
  });
  const acme = { queue: 'mail', group: 'send', key: 'acme' };

  test('are listed by size, and their limits change live', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    await work({ tasks: [send], concurrency: 10 });
    const tenants = ['small', ...Array(6).fill('acme'), 'a\nb', 'a\nb'];
    await producer.enqueueMany(
      send,
      tenants.map((tenant) => ({ tenant, hang: true })),
    );
    expect(await admin.keys.list('mail', { limit: 2 })).toMatchObject([
      { ...acme, waiting: 5, active: 1, concurrency: 1, paused: false, overridden: [] },
      { key: 'a\nb', waiting: 1 },
    ]);
    expect(await admin.keys.update(acme, { concurrency: 4 })).toMatchObject({ active: 4, overridden: ['concurrency'] });
    await expect.poll(() => counts('mail')).toMatchObject({ running: 6 });
    expect(await admin.keys.update(acme, { concurrency: null })).toMatchObject({ concurrency: 1, overridden: [] });
    await expect(admin.keys.pause({ ...acme, group: 'sned' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('a paused key holds only its own tasks, and leaves nothing once it is resumed', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    await producer.enqueueMany(send, Array(3).fill({ tenant: 'acme' }));
    await admin.keys.pause(acme);
    await work({ tasks: [send] });
    await producer.result(await producer.enqueue(send, { tenant: 'other' }));
    expect(await admin.keys.get(acme)).toMatchObject({ paused: true, waiting: 3, active: 0 });
    await admin.keys.resume(acme);
    await expect.poll(() => counts('mail')).toMatchObject({ completed: 4 });
    expect(await admin.keys.list('mail')).toEqual([]);
  });

  test('clearing a rate limit ends its rest', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    await work({ tasks: [send] });
    await admin.keys.update(acme, { rateLimit: { max: 1, per: '1h' } });
    await producer.enqueueMany(send, Array(3).fill({ tenant: 'acme' }));
    await expect.poll(() => admin.keys.get(acme)).toMatchObject({ waiting: 2, active: 0 });
    await admin.keys.update(acme, { rateLimit: null });
    await expect.poll(() => counts('mail')).toMatchObject({ completed: 3 });
  });
});

test('schedules are listed and steered by id or name', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const nightly = defineSchedule({ name: 'nightly', cron: '0 3 1 1 *', task: obey, input: {} });
  const declaring = await work({ tasks: [obey], schedules: [nightly] });
  await expect
    .poll(async () => (await admin.schedules.list()).items)
    .toMatchObject([{ name: 'nightly', task: 'obey' }]);
  expect((await admin.schedules.get('nightly'))?.undeclared).toBeUndefined();
  expect(await admin.queues.get('mail')).toMatchObject({ schedules: 1 });

  await admin.schedules.pause('nightly');
  expect(await admin.schedules.get('nightly')).toMatchObject({ paused: true });
  await admin.schedules.resume({ name: 'nightly', queue: 'mail' });
  expect(await producer.result(await admin.schedules.runNow('nightly'))).toBe('done');
  await declaring.stop();
  expect(await admin.schedules.get('nightly')).toMatchObject({ paused: false, undeclared: true });

  const twin = await producer.enqueueEvery('1h', 'x', {}, { queue: 'post', name: 'nightly' });
  await expect(admin.schedules.remove('nightly')).rejects.toThrow(/mail, post/);
  await admin.schedules.remove(twin);
  await admin.schedules.remove('nightly');
  await expect(admin.schedules.remove('nightly')).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('singletons are listed and steered', async () => {
  const { admin } = openFleet(redis.options);
  let runs = 0;
  const report = createSingleton({ ...redis.options, name: 'report', interval: '1h', ping: 50 }, async () => {
    runs++;
  });
  onTestFinished(() => report.stop());
  await report.start();
  await expect.poll(() => admin.singletons.list()).toMatchObject([{ name: 'report', state: 'resting' }]);
  await admin.singletons.runNow('report');
  await expect.poll(() => runs).toBe(2);
});

test('tokens are stored hashed, and stop working when revoked', async () => {
  const { admin } = openFleet(redis.options);
  const { token } = await admin.tokens.create({ name: 'ci', role: 'producer' });
  expect(await admin.tokens.verify(token)).toMatchObject({ name: 'ci', role: 'producer' });
  expect(await admin.tokens.verify(`${token}x`)).toBeUndefined();
  await expect(admin.tokens.create({ name: 'ci', role: 'admin' })).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(admin.tokens.create({ name: 'x', role: 'root' as never })).rejects.toThrow(/role must be/);
  expect(await admin.tokens.list()).toEqual([{ name: 'ci', role: 'producer', createdAt: expect.any(Date) }]);
  for (const key of await redis.keys()) {
    if (key.includes('token')) expect(JSON.stringify(await redis.client.hgetall(key))).not.toContain(token.slice(-20));
  }
  await admin.tokens.revoke('ci');
  expect(await admin.tokens.verify(token)).toBeUndefined();
  await expect(admin.tokens.revoke('ci')).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

describe('doctor', () => {
  const statuses = async (admin: ReturnType<typeof createAdmin>) =>
    Object.fromEntries((await admin.doctor()).map(({ check, status }) => [check, status]));

  test('finds eviction, full memory and overdue schedules', async () => {
    const { admin, producer } = openFleet(redis.options);
    const fine = {
      version: 'ok',
      format: 'ok',
      eviction: 'ok',
      memory: 'ok',
      clock: 'ok',
      queues: 'ok',
      schedules: 'ok',
    };
    expect(await statuses(admin)).toEqual({ ...fine, persistence: 'warning' });

    const series = await producer.enqueueEvery('1h', obey, {});
    const [due] = (await redis.keys()).filter((key) => key.endsWith('{mail}:schedules'));
    await redis.client.zadd(due!, Date.now() - 60_000, series);
    await redis.client.config('SET', 'maxmemory-policy', 'volatile-lru');
    expect(await statuses(admin)).toMatchObject({ eviction: 'problem', schedules: 'problem' });
    await redis.client.config('SET', 'maxmemory-policy', 'noeviction');
  });

  test('at maxmemory, says so, and an operator can still make room', async () => {
    const { admin, producer } = openFleet(redis.options);
    await producer.enqueueMany(obey, numbered(10));
    await redis.client.config('SET', 'maxmemory', '1');
    onTestFinished(async () => {
      await redis.client.config('SET', 'maxmemory', '0');
    });
    expect(await statuses(admin)).toMatchObject({ memory: 'problem', queues: 'problem' });
    await admin.queues.pause('mail');
    expect(await admin.queues.drain('mail')).toBe(10);
    await admin.queues.delete('mail');
  });

  test('reports a Redis that is away', async () => {
    const { admin } = openFleet({ redis: `redis://127.0.0.1:${await freePort()}`, logger: false, timeout: 100 });
    expect(await statuses(admin)).toEqual({ connection: 'problem' });
  });
});
