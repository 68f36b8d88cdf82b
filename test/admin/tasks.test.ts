import { defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { watchStarts } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { useRedis } from '../support/redis.js';
import { idsOf, listAll, numbered, obedientTask, openFleet } from './fleet.js';

const redis = useRedis();
const obey = obedientTask('mail');

describe.each([1, 4])('on %i shards', (shards) => {
  const task = obedientTask(defineQueue({ name: 'mail', shards }));

  test('pages give each task once, newest first, though many end in one millisecond', async () => {
    const { admin, producer, work, counts } = openFleet(redis.options);
    const ids = await producer.enqueueMany(task, numbered(500));
    await work({ tasks: [task], concurrency: 100 });
    await expect.poll(() => counts('mail')).toMatchObject({ completed: 500 });

    const items = await listAll(admin, { state: 'completed', limit: 37 });
    expect(idsOf(items).sort()).toEqual(ids.sort());
    const times = items.map(({ finishedAt }) => Number(finishedAt));
    expect(times).toEqual(times.toSorted((a, b) => b - a));

    const first = await admin.tasks.list({ state: 'completed', limit: 20 });
    for (const { id } of first.items) await admin.tasks.delete(id);
    const second = await admin.tasks.list({ state: 'completed', limit: 20, cursor: first.cursor });
    expect(second.items).toEqual(items.slice(20, 40));
  });

  test('a bulk change has a dry run, and can go on from a cursor', async () => {
    const { admin, producer, counts } = openFleet(redis.options);
    await producer.enqueueMany(
      task,
      numbered(900).map((_, n) => ({ tenant: n % 3 })),
    );
    const filter = { input: { tenant: 1 } };
    expect(await admin.tasks.bulk('cancel', filter, { dryRun: true })).toMatchObject({ matched: 300, changed: 0 });
    expect(await counts('mail')).toMatchObject({ waiting: 900 });

    const steps = [await admin.tasks.bulk('cancel', filter, { within: 0 })];
    while (steps.at(-1)?.cursor) {
      steps.push(await admin.tasks.bulk('cancel', filter, { within: 0, cursor: steps.at(-1)?.cursor }));
    }
    expect(steps.length).toBeGreaterThan(1);
    expect(steps.reduce((sum, { changed }) => sum + changed, 0)).toBe(300);
    expect(await counts('mail')).toMatchObject({ waiting: 600, cancelled: 300 });
    expect(await admin.tasks.bulk('retry', {})).toEqual({ matched: 300, changed: 300 });
    expect(await counts('mail')).toMatchObject({ waiting: 900, cancelled: 0 });
  });
});

test('searches by queue, name, node, key, time, error and input', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const other = obedientTask('reports', 'other');
  await work({ tasks: [obey], name: 'host-a' });
  const done = await producer.enqueue(obey, { user: { id: 7 }, big: 5n });
  const failed = await producer.enqueue(obey, { user: { id: 8 }, fail: 'Mailbox FULL' });
  await Promise.allSettled([producer.result(done), producer.result(failed)]);
  const between = Number(await admin.time()) + 1;
  await expect.poll(async () => Number(await admin.time())).toBeGreaterThan(between);
  const waiting = await producer.enqueue(other, { user: { id: '7' }, pad: 'x'.repeat(200_000) }, { key: 'acme' });

  const find = async (filter: object) => idsOf(await listAll(admin, filter));
  expect(await find({})).toEqual([waiting, done, failed]);
  expect(await find({ queue: 'reports' })).toEqual([waiting]);
  expect(await find({ task: 'obey', state: ['waiting', 'failed'] })).toEqual([failed]);
  expect(await find({ node: 'host-a' })).toEqual([done, failed]);
  expect(await find({ key: 'acme' })).toEqual([waiting]);
  expect(await find({ since: between })).toEqual([waiting]);
  expect(await find({ until: new Date(between) })).toEqual([done, failed]);
  expect(await find({ error: 'mailbox full' })).toEqual([failed]);
  expect(await find({ input: { 'user.id': 7 } })).toEqual([waiting, done]);
  expect(await find({ input: { 'user.id': 7, big: 5 } })).toEqual([done]);
  expect(await admin.tasks.count({ input: { 'user.id': 7 } })).toBe(2);

  for (const bad of [
    { state: 'done' },
    { cursor: 'nonsense' },
    { limit: 1001 },
    { since: 'yesterday' },
    { name: 'x' },
  ]) {
    await expect(admin.tasks.list(bad as never)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  }
  await expect(admin.tasks.list({ queue: 'nope' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test("a task that was moved to its key's shard keeps its id and its blobs", async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  const queue = defineQueue({ name: 'mail', shards: 4 });
  const keep = defineTask({ name: 'keep', queue, key: { of: String }, run: (_, ctx) => ctx.blobs.put('kept') });
  await work({ tasks: [keep] });
  const ids = await Promise.all('abcdefghijkl'.split('').map((key) => producer.enqueue('keep', key, { queue })));
  await expect.poll(() => counts('mail')).toMatchObject({ completed: 12 });
  expect(idsOf(await listAll(admin, {})).sort()).toEqual(ids.sort());
  expect((await admin.blobs.list()).items).toHaveLength(12);
  for (const id of ids) await admin.tasks.delete(id);
  expect(await admin.tasks.count()).toBe(0);
});

test('a page of a search does bounded work', async () => {
  const { admin, producer } = openFleet(redis.options);
  const ids = await producer.enqueueMany(obey, numbered(3000));
  expect(await admin.tasks.list({ input: { n: 2999 } })).toEqual({ items: [], cursor: expect.any(String) });
  expect(idsOf(await listAll(admin, { input: { n: 2999 } }))).toEqual([ids[2999]]);
});

test('retry gives a fresh set of attempts and keeps the history', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const attempts: number[] = [];
  const flaky = defineTask({
    name: 'flaky',
    attempts: 2,
    backoff: 0,
    run(_, ctx) {
      if (attempts.push(ctx.attempt) < 4) throw new Error('again');
      return 'at last';
    },
  });
  await work({ tasks: [flaky] });
  const id = await producer.enqueue(flaky);
  await expect(producer.result(id)).rejects.toMatchObject({ code: 'TASK_FAILED' });
  await admin.tasks.retry(id);
  expect(await producer.result(id)).toBe('at last');
  expect(attempts).toEqual([1, 2, 1, 2]);
  expect((await admin.tasks.get(id))?.history).toHaveLength(3);
  await expect(admin.tasks.retry(id)).rejects.toMatchObject({
    code: 'CONFLICT',
    message: expect.stringMatching(/completed/),
  });
});

test('retry lifts an expiry, and respects a unique key', async () => {
  const { admin, producer, work, stateOf } = openFleet(redis.options);
  const expired = await producer.enqueue(obey, {}, { expiresIn: 1 });
  const first = await producer.enqueueIn('1h', obey, {}, { unique: { key: 'u' } });
  await admin.tasks.cancel(first);
  const second = await producer.enqueueIn('1h', obey, {}, { unique: { key: 'u' } });
  await expect(admin.tasks.retry(first)).rejects.toMatchObject({
    code: 'CONFLICT',
    message: expect.stringMatching(/unique/),
  });
  await admin.tasks.delete(second);
  await admin.tasks.retry(first);
  expect(await producer.enqueue(obey, {}, { unique: { key: 'u' } })).toBe(first);

  await work({ tasks: [obey] });
  await expect.poll(() => stateOf(expired)).toBe('expired');
  await admin.tasks.retry(expired);
  expect(await producer.result(expired)).toBe('done');
});

test('a retried workflow runs its steps again', async () => {
  const { admin, producer, work } = openFleet(redis.options);
  const effects: string[] = [];
  const pay = defineWorkflow({
    name: 'pay',
    steps: (w) => [
      w.step('reserve', () => void effects.push('reserve'), { undo: () => void effects.push('release') }),
      w.step('charge', () => {
        if (!effects.includes('release')) throw new PermanentError('declined');
      }),
    ],
  });
  await work({ tasks: [pay] });
  const id = await producer.enqueue(pay);
  await expect(producer.result(id)).rejects.toThrow(/declined/);
  await admin.tasks.retry(id);
  await producer.result(id);
  expect(effects).toEqual(['reserve', 'release', 'reserve']);
  expect(await admin.workflows.outline({ queue: 'default', name: 'pay' })).toMatchObject({ name: 'pay' });
  expect(await admin.workflows.outline({ queue: 'default', name: 'pay', version: 9 })).toBeUndefined();
});

test('so does one that was cancelled', async () => {
  const { admin, producer, work, stateOf } = openFleet(redis.options);
  let starts = 0;
  const nap = defineWorkflow({ name: 'nap', steps: (w) => [w.step('start', () => starts++), w.sleep('nap', '1h')] });
  await work({ tasks: [nap] });
  const id = await producer.enqueue(nap);
  await expect.poll(() => stateOf(id)).toBe('suspended');
  expect(await admin.tasks.bulk('cancel', {})).toEqual({ matched: 1, changed: 1 });
  await expect.poll(() => stateOf(id)).toBe('cancelled');
  await admin.tasks.retry(id);
  await expect.poll(() => stateOf(id)).toBe('suspended');
  expect(starts).toBe(2);
});

test('run now, cancel and delete follow the state', async () => {
  const { admin, producer, work, stateOf } = openFleet(redis.options);
  const starts = watchStarts(await work({ tasks: [obey] }));
  const later = await producer.enqueueIn('1h', obey, {}, { keepResult: '1h' });
  await admin.tasks.runNow(later);
  expect(await producer.result(later)).toBe('done');
  await expect(admin.tasks.runNow(later)).rejects.toMatchObject({ code: 'CONFLICT' });
  await admin.tasks.delete(later);
  expect((await redis.keys()).filter((key) => key.includes(later))).toEqual([]);

  const running = await producer.enqueue(obey, { hang: true });
  await starts(running);
  await expect(admin.tasks.delete(running)).rejects.toMatchObject({
    code: 'CONFLICT',
    message: expect.stringMatching(/ancel/),
  });
  expect(await admin.tasks.cancel(running)).toBe('cancelling');
  await expect.poll(() => stateOf(running)).toBe('cancelled');

  for (const action of ['retry', 'cancel', 'runNow', 'delete'] as const) {
    for (const id of [later, 'mail:meta', 'mail:events', 'nope:1']) {
      await expect(admin.tasks[action](id)).rejects.toMatchObject({ code: expect.stringMatching(/NOT_FOUND|INVALID/) });
    }
  }
});

test('a bulk change meets each task once, though it comes back', async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  await work({ tasks: [obey], concurrency: 100 });
  await producer.enqueueMany(obey, Array(500).fill({ retry: true }));
  await expect.poll(() => counts('mail')).toMatchObject({ retrying: 500 });
  expect(await admin.tasks.bulk('runNow', { state: 'retrying' })).toEqual({ matched: 500, changed: 500 });
  await expect.poll(() => counts('mail')).toMatchObject({ retrying: 500 });
  expect(new Set((await listAll(admin, { limit: 1000 })).map((task) => task.attempts))).toEqual(new Set([2]));
});

test('a change whose reply is lost reports what it did', async () => {
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  const { admin, producer } = openFleet({ ...redis.options, redis: proxy.url });
  const id = await producer.enqueue(obey, {});
  proxy.dropReplyTo(/remember/);
  await admin.tasks.delete(id);
  expect(proxy.droppedReplies()).toBe(1);
});

test('groups failures that differ only in numbers and ids, and retries one group', async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  const worker = await work({ tasks: [obey] });
  const messages = [1, 22, 333].map((n) => `No user ${n} (${crypto.randomUUID()})`);
  await producer.enqueueMany(
    obey,
    [...messages, 'Disk full'].map((fail) => ({ fail })),
  );
  await producer.dequeue(await producer.enqueueIn('1h', obey, {}));
  await expect.poll(() => counts('mail')).toMatchObject({ failed: 4 });
  await worker.stop();

  const { groups, ...sizes } = await admin.tasks.failures();
  expect(sizes).toEqual({ sampled: 4, total: 4 });
  expect(groups).toMatchObject([{ count: 3 }, { count: 1, task: 'obey', error: { message: 'Disk full' } }]);
  expect(await admin.tasks.failures({ sample: 2 })).toMatchObject({ sampled: 2, total: 4 });
  expect(await admin.tasks.bulk('retry', { failure: groups[0]?.id })).toEqual({ matched: 3, changed: 3 });
});

test('finds the queue of a task name', async () => {
  const { admin, work } = openFleet(redis.options);
  await expect(admin.tasks.queueOf('obey')).rejects.toThrow(/queue/);
  await (await work({ tasks: [obey] })).stop();
  expect(await admin.tasks.queueOf('obey')).toBe('mail');
  await work({ tasks: [obedientTask('post')] });
  await expect.poll(() => admin.tasks.queueOf('obey')).toBe('post');
  await work({ tasks: [obey] });
  await expect.poll(() => admin.tasks.queueOf('obey').catch(String)).toMatch(/mail, post/);
});

test.each(['cancel', 'delete'] as const)('a bulk %s misses no task that its key lets in meanwhile', async (action) => {
  const { admin, producer, counts } = openFleet(redis.options);
  const keyed = defineTask({ name: 'keyed', queue: 'mail', key: { of: () => 'acme' }, run: (_: unknown) => {} });
  await producer.enqueueMany(keyed, numbered(300));
  await producer.enqueue(obey, {}, { priority: 5 });
  expect(await admin.tasks.bulk(action, {}, { dryRun: true })).toMatchObject({ matched: 301, changed: 0 });
  expect(await admin.tasks.bulk(action, {})).toEqual({ matched: 301, changed: 301 });
  expect(await counts('mail')).toMatchObject({ waiting: 0 });
});
