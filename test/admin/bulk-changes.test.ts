import { Queue } from 'bullmq';
import { defineQueue, defineTask, defineWorkflow, PermanentError, type Admin, type BulkOutcome } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { watchStarts } from '../support/fleet.js';
import { useRedis } from '../support/redis.js';
import { idsOf, listAll, numbered, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();
const obey = obedientTask('mail');
const failing = (count: number) => Array.from({ length: count }, () => ({ fail: 'Down' }));

async function nextMillisecond(admin: Admin) {
  const now = Number(await admin.time());
  await expect.poll(async () => Number(await admin.time())).toBeGreaterThan(now);
}

async function adopt(admin: Admin) {
  const prefix = `${redis.namespace}-bull`;
  const stock = new Queue('legacy', { prefix, connection: { port: redis.server.port } });
  onTestFinished(() => stock.close());
  await admin.queues.create({ name: 'legacy', bullmq: { prefix } });
  return stock;
}

describe('with a selection', () => {
  test.each([1, 4])('tasks that fail after the count stay, on %i shards', async (shards) => {
    const task = obedientTask(defineQueue({ name: 'mail', shards }));
    const { admin, producer, work, counts } = openFleet(redis.options);
    await work({ tasks: [task], concurrency: 50 });
    const later = await Promise.all(failing(30).map((order) => producer.enqueueIn('1h', task, order)));
    await producer.enqueueMany(task, failing(20));
    await expect.poll(() => counts('mail')).toMatchObject({ failed: 20 });

    const { matched, selection } = await admin.tasks.bulk('delete', { state: 'failed' }, { dryRun: true });
    await admin.tasks.bulk('runNow', {});
    await expect.poll(() => counts('mail')).toMatchObject({ failed: 50 });
    expect(matched).toBe(20);
    expect(await admin.tasks.bulk('delete', { state: 'failed' }, { selection })).toEqual({ matched: 20, changed: 20 });
    expect(idsOf(await listAll(admin, {})).sort()).toEqual(later.sort());
  });

  test('a retry that is sent twice retries once', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    await work({ tasks: [obey] });
    await producer.enqueueMany(obey, failing(3));
    await expect.poll(() => counts('mail')).toMatchObject({ failed: 3 });
    const { selection } = await admin.tasks.bulk('retry', {}, { dryRun: true });
    await nextMillisecond(admin);
    expect(await admin.tasks.bulk('retry', {}, { selection })).toMatchObject({ changed: 3 });
    await expect.poll(() => counts('mail')).toMatchObject({ failed: 3 });
    expect(await admin.tasks.bulk('retry', {}, { selection })).toMatchObject({ changed: 0 });
  });

  test("a drain leaves a task that was running, and a job that another client's clock makes look old", async () => {
    const { admin, producer, work } = openFleet(redis.options);
    const stock = await adopt(admin);
    const task = obedientTask('legacy');
    const worker = await work({ tasks: [task], concurrency: 1 });
    const starts = watchStarts(worker);
    await starts(await producer.enqueue(task, { hang: true }));
    await admin.queues.pause('legacy');
    await stock.add('ahead', {}, { timestamp: Date.now() + 60_000 });
    const { selection } = await admin.tasks.bulk('delete', { queue: 'legacy', state: 'waiting' }, { dryRun: true });

    await worker.stop();
    await stock.add('behind', {}, { timestamp: Date.now() - 60_000 });
    const { call } = openServer(redis.options);
    expect((await call('POST queues/legacy/drain', { body: { selection } })).body).toEqual({ deleted: 1 });
    expect((await listAll(admin, { state: 'waiting' })).map((one) => one.task).sort()).toEqual(['behind', 'obey']);
  });

  test('the count and the change both go on from cursors, on any client', async () => {
    const { admin, producer, counts } = openFleet(redis.options);
    await producer.enqueueMany(obey, numbered(500));
    let step: Partial<BulkOutcome> = {};
    do step = await admin.tasks.bulk('cancel', {}, { dryRun: true, within: 0, cursor: step.cursor });
    while (step.cursor);
    await producer.enqueueMany(obey, numbered(300));

    const other = openFleet(redis.options).admin;
    step = await other.tasks.bulk('cancel', {}, { within: 0, selection: step.selection });
    while (step.cursor) step = await other.tasks.bulk('cancel', {}, { within: 0, cursor: step.cursor });
    expect(await counts('mail')).toMatchObject({ cancelled: 500, waiting: 300 });
  });

  test('one that is unknown or has expired changes nothing', async () => {
    const { admin, producer } = openFleet(redis.options);
    await producer.enqueue(obey, {});
    const { selection = '' } = await admin.tasks.bulk('delete', {}, { dryRun: true });
    for (const [given, code] of [
      [`1${selection}`, 'CONFLICT'],
      ['', 'INVALID_ARGUMENT'],
      [null, 'INVALID_ARGUMENT'],
    ]) {
      await expect(admin.tasks.bulk('delete', {}, { selection: given as string })).rejects.toMatchObject({ code });
    }
    expect(await admin.tasks.count()).toBe(1);
  });
});

describe('without one', () => {
  test('a task that fails while the change runs is left', async () => {
    const { admin, producer, work, stateOf } = openFleet(redis.options);
    const late = await producer.enqueueIn('1h', obey, { fail: 'Down' });
    await producer.enqueueIn('1h', obey, {});
    const filter = { state: ['scheduled' as const, 'failed' as const], input: { fail: 'Down' } };
    await admin.tasks.runNow(late);
    const { cursor } = await admin.tasks.bulk('delete', filter, { within: 0 });
    await nextMillisecond(admin);
    await work({ tasks: [obey] });
    await expect.poll(() => stateOf(late)).toBe('failed');
    expect(cursor).toBeDefined();
    expect(await admin.tasks.bulk('delete', filter, { cursor })).toEqual({ matched: 0, changed: 0 });
  });

  test.each(['ours', 'stock'])('it ends, though %s arrive faster than it reads', async (whose) => {
    const { admin, producer } = openFleet(redis.options);
    const stock = await adopt(admin);
    const add = (count: number): Promise<unknown> =>
      whose === 'ours'
        ? producer.enqueueMany('job', numbered(count), { queue: 'legacy' })
        : stock.addBulk(numbered(count).map((data) => ({ name: 'job', data })));
    await add(500);
    await nextMillisecond(admin);

    let steps = 0;
    const arrivals: Promise<unknown>[] = [];
    const onProgress = () => {
      if (++steps < 12) arrivals.push(nextMillisecond(admin).then(() => add(250)));
    };
    expect(await admin.tasks.bulk('delete', {}, { onProgress })).toEqual({ matched: 500, changed: 500 });
    expect(steps).toBeLessThan(6);
    await Promise.all(arrivals);
    expect(await admin.tasks.count()).toBe(250 * steps);
  });
});

test('a run that needs attention is marked, and is changed only when asked for', async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  const refuse = (message: string) => Promise.reject(new PermanentError(message));
  const order = defineWorkflow<{ refundable: boolean }>({
    name: 'order',
    queue: 'shop',
    steps: (w) => [
      w.step('charge', () => {}, { undo: (ctx) => (ctx.input.refundable ? undefined : refuse('No refund')) }),
      w.step('ship', () => refuse('No stock')),
    ],
  });
  const worker = await work({ tasks: [order] });
  const [unpaid] = await producer.enqueueMany(order, [{ refundable: false }, { refundable: true }]);
  await expect.poll(() => counts('shop')).toMatchObject({ failed: 2 });
  await worker.stop();

  const marked = { id: unpaid, needsAttention: true };
  expect((await listAll(admin, {})).filter((task) => task.needsAttention)).toMatchObject([marked]);
  expect((await call('GET tasks?needsAttention=true')).body.items).toMatchObject([marked]);
  expect(await admin.tasks.count({ needsAttention: false })).toBe(1);
  const { groups } = await admin.tasks.failures();
  expect(groups.filter((group) => group.needsAttention)).toMatchObject([{ taskIds: [unpaid] }]);

  const dryRun = await admin.tasks.bulk('retry', {}, { dryRun: true });
  expect(dryRun).toMatchObject({ matched: 1, restarts: 1, leftForAttention: 1 });
  await expect(admin.queues.delete('shop')).rejects.toThrow(/need attention \(1\)/);
  expect(await admin.tasks.bulk('delete', {})).toEqual({ matched: 1, changed: 1, leftForAttention: 1 });
  expect(await admin.tasks.bulk('delete', { needsAttention: true })).toEqual({ matched: 1, changed: 1 });
});

test('removing a schedule says how many tasks it will cancel, and did', async () => {
  const { admin, producer, counts } = openFleet(redis.options);
  const { call } = openServer(redis.options);
  const id = await producer.enqueueEvery({ cron: '0 0 1 1 *' }, obey, {});
  for (let run = 0; run < 3; run++) await admin.schedules.runNow(id);
  expect((await call(`GET schedules/${id}`)).body).toMatchObject({ waiting: 3 });
  expect((await call(`DELETE schedules/${id}`)).body).toEqual({ cancelled: 3 });
  expect(await counts('mail')).toMatchObject({ cancelled: 3 });
});

test("that count has the tasks that went to their key's shard", async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const queue = defineQueue({ name: 'mail', shards: 4 });
  const keyed = defineTask({ name: 'keyed', queue, key: { of: String }, run: (_: string) => {} });
  await work({ tasks: [keyed] });
  for (const key of ['a', 'b', 'c', 'd']) {
    const ref = { queue: 'mail', group: 'keyed', key };
    await admin.keys.pause(ref);
    const id = await producer.enqueueEvery({ cron: '0 0 1 1 *' }, 'keyed', key, { queue, name: `for-${key}` });
    await admin.schedules.runNow(id);
    await expect.poll(() => admin.keys.get(ref)).toMatchObject({ waiting: 1 });
    await expect.poll(() => admin.schedules.get(id)).toMatchObject({ waiting: 1 });
    await expect.poll(() => admin.tasks.count({ state: 'running' })).toBe(0);
    expect(await admin.schedules.remove(id)).toEqual({ cancelled: 1 });
  }
});
