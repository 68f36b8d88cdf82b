import { Queue, Worker } from 'bullmq';
import { createAdmin, defineBatchTask, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { Admin, DroverError, FanOutCounts, FanOutSettled, QueueOptions } from 'drovermq';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { deferred, sinkOf, writeFanOut } from '@drover/core';
import { buildFirstRelease, canBuildFirstRelease, loadRelease } from '../faults/harness/releases.js';
import { aborted, reaches, useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { collect, countsOf, numbers, useInsides } from './support.js';

const { redis, producer, worker } = useFleet();
const { editHead, keysOfFanOuts, makeDue } = useInsides(redis);

let operator: Admin | undefined;
afterEach(() => operator?.close().finally(() => (operator = undefined)));
const admin = () => (operator ??= createAdmin(redis.options));

/** `row` doubles its input, and fails for those in `bad`. `settled` gathers the inputs of `done`. */
function setUp(options: Omit<QueueOptions, 'name'> = {}) {
  const queue = defineQueue({ name: 'rows', ...options });
  const [bad, ran, settled] = [new Set<number>(), [] as number[], [] as FanOutSettled[]];
  const row = defineTask({
    name: 'row',
    queue,
    input: z.number(),
    run(n) {
      ran.push(n);
      if (bad.has(n)) throw new PermanentError(`Row ${n} is bad`);
      return n * 2;
    },
  });
  const done = defineTask({ name: 'done', run: (input: FanOutSettled) => void settled.push(input) });
  return {
    queue,
    row,
    done,
    bad,
    ran,
    settled,
    client: producer(),
    work: () => worker({ tasks: [row, done], lease: '2s' }),
  };
}

/** Yields `count` numbers, and then waits for `gate`. */
async function* stalling(count: number, gate: Promise<unknown>) {
  yield* numbers(count);
  await gate;
  yield count;
}

const rejection = (call: Promise<unknown>) =>
  call.then(() => expect.unreachable()).catch((error: DroverError) => error);

describe.each([1, 3])('on %i shards', (shards) => {
  test('counts every child, keeps their outcomes past retention, and enqueues onSettled once', async () => {
    const { row, done, bad, ran, settled, client, work } = setUp({ shards, keep: false });
    for (const n of [0, 127, 128, 1999]) bad.add(n);
    await Promise.all([work(), work()]);
    const id = await client.fanOut(row, numbers(2000), { onSettled: done, meta: { at: new Date(5) } });

    const counts = countsOf({ completed: 1996, failed: 4 });
    expect(await client.result(id)).toEqual(counts);
    expect(await client.get(id)).toMatchObject({ task: 'row', state: 'completed', progress: counts, result: counts });
    const children = await collect(client.children(row, id));
    expect(children.map(({ index, result, error }) => [index, result ?? error?.message])).toEqual(
      [...numbers(2000)].map((n) => [n, bad.has(n) ? `Row ${n} is bad` : n * 2]),
    );
    expect(await client.get(children[1]!.id)).toBeUndefined();
    await expect.poll(() => settled).toEqual([{ id, state: 'completed', meta: { at: new Date(5) }, ...counts }]);
    expect(ran).toHaveLength(2000);

    const first = await admin().tasks.children(id, { state: 'failed', limit: 3 });
    const second = await admin().tasks.children(id, { state: 'failed', cursor: first.cursor });
    expect([first, second].map(({ items }) => items.map(({ index }) => index))).toEqual([[0, 127, 128], [1999]]);
    expect(second.cursor).toBeUndefined();
  });

  test('settles at once if it is empty, and not while its writer may write more', async () => {
    const { row, done, settled, client, work } = setUp({ shards });
    const empty = await client.fanOut(row, []);
    expect(await client.get(empty)).toMatchObject({ state: 'completed', result: countsOf({}) });

    await work();
    const [gate, ids] = [deferred(), [] as string[]];
    const writing = client.fanOut(row, stalling(3, gate.promise), {
      onSettled: done,
      onBatch: (some) => ids.push(...some),
    });
    await expect.poll(() => ids).toHaveLength(3);
    const id = (await client.get(ids[0]!))!.parentId!;
    await expect
      .poll(async () => (await admin().tasks.list({ state: 'suspended' })).items)
      .toMatchObject([{ id, fanOut: true, progress: countsOf({ completed: 3 }) }]);
    expect(await client.get(id)).toMatchObject({ state: 'suspended', fanOut: { writing: true } });
    gate.resolve();
    expect(await writing).toBe(id);
    await expect.poll(() => settled).toMatchObject([countsOf({ completed: 4 })]);
  });

  test('fails at once if the iterable throws, and tells onSettled when the written children have ended', async () => {
    const { row, done, settled, client, work } = setUp({ shards });
    function* breaking() {
      yield* numbers(600);
      throw new Error('The cursor broke');
    }
    const error = await rejection(client.fanOut(row, breaking(), { onSettled: done }));
    expect(error).toMatchObject({
      code: 'INVALID_INPUT',
      index: 600,
      written: 600,
      cause: { message: 'The cursor broke' },
    });
    await expect(client.result(error.id!)).rejects.toThrow(/with 600 written, and is not whole. The cursor broke/);
    expect(await admin().tasks.count({ task: 'done' })).toBe(0);
    await work();
    await expect.poll(() => settled).toMatchObject([{ state: 'failed', ...countsOf({ completed: 600 }) }]);
  });

  test('fails when its writer is taken for dead, and can never be sealed', async () => {
    const { row, client } = setUp({ shards });
    const [gate, opened] = [deferred(), deferred<string>()];
    const sink = Object.create(sinkOf(client), { renewFanOut: { value: async () => true } });
    const writing = rejection(
      writeFanOut({ sink, maxDataSize: 99, onOpen: opened.resolve }, row, stalling(5, gate.promise)),
    );
    const id = await opened.promise;
    await expect.poll(async () => (await client.get(id))?.progress).toMatchObject({ total: 5 });
    await editHead(id, 'head.leaseUntil = 0');
    // There is no worker, so the caller's own wait finds out.
    await expect(client.result(id)).rejects.toThrow(/with 5 written, and is not whole. Its producer died/);
    gate.resolve();
    expect(await writing).toMatchObject({ code: 'LEASE_LOST', id, written: 5 });
    expect(await client.get(id)).toMatchObject({ state: 'failed', progress: { total: 5 } });
  });

  test('is cancelled with its children, running or not, and stops its writer', async () => {
    const { queue, done, settled, client } = setUp({ shards });
    const [started, gate] = [deferred<string>(), deferred()];
    const slow = defineTask({
      name: 'slow',
      queue,
      run: (_: number, ctx) => (started.resolve(ctx.id), aborted(ctx.signal).then(() => gate.promise)),
    });
    await worker({ tasks: [slow, done], concurrency: 1 });
    const more = deferred();
    const writing = rejection(client.fanOut(slow, stalling(1000, more.promise), { onSettled: done }));
    const id = (await client.get(await started.promise))!.parentId!;
    await expect.poll(async () => (await client.get(id))?.progress).toMatchObject({ total: 1000 });

    expect(['cancelling', 'cancelled']).toContain(await client.dequeue(id));
    more.resolve();
    expect(await writing).toMatchObject({ code: 'TASK_CANCELLED', id, written: 1000 });
    gate.resolve();
    await expect(client.result(id)).rejects.toMatchObject({ code: 'TASK_CANCELLED' });
    await expect.poll(() => settled).toMatchObject([{ state: 'cancelled', ...countsOf({ cancelled: 1000 }) }]);
    expect((await collect(client.children(id))).at(-1)).toMatchObject({
      index: 999,
      error: { code: 'TASK_CANCELLED' },
    });
  });

  test('goes on with a cancellation whose caller has died', async () => {
    const { queue, row, client } = setUp({ shards });
    const id = await client.fanOut(row, numbers(900));
    await admin().queues.pause('rows');
    // What dequeue's first call leaves.
    await redis.client.hset((await redis.client.keys(`${redis.namespace}:{*}:${id}`))[0]!, 'd.cancel', 1);
    await worker({ tasks: [row], queues: [queue], lease: '1s' });
    expect(await reaches(client, id, 'cancelled')).toMatchObject({ progress: countsOf({ cancelled: 900 }) });
  });

  test('keeps its result when children are retried, and updates its progress and children', async () => {
    const { row, done, bad, settled, client, work } = setUp({ shards });
    const { tasks } = admin();
    bad.add(1).add(2);
    await work();
    const [id, other] = [await client.fanOut(row, numbers(5), { onSettled: done }), await client.fanOut(row, [1])];
    const counts = countsOf({ completed: 3, failed: 2 });
    expect(await Promise.all([client.result(id), client.result(other)])).toEqual([counts, countsOf({ failed: 1 })]);
    expect((await tasks.list({ parent: id, state: 'failed' })).items.map((task) => task.inputPreview).sort()).toEqual([
      '1',
      '2',
    ]);
    expect(await tasks.count({ parent: id })).toBe(5);

    bad.clear();
    expect(await tasks.bulk('retry', { parent: id })).toEqual({ matched: 2, changed: 2 });
    await expect.poll(async () => (await client.get(id))?.progress).toEqual(countsOf({ completed: 5 }));
    expect((await collect(client.children(id))).map(({ result, error }) => error ?? result)).toEqual([0, 2, 4, 6, 8]);
    expect(await client.result(id)).toEqual(counts);
    await expect.poll(() => settled).toMatchObject([counts]);
  });

  test('counts children that are deleted, cancelled or expire, and goes with all its keys', async () => {
    const { row, client } = setUp({ shards });
    const { tasks } = admin();
    const id = await client.fanOut(row, numbers(3), (n) => (n === 2 ? { expiresIn: 1 } : undefined));
    const ids = (await tasks.list({ parent: id })).items.map((task) => task.id).sort();
    await tasks.delete(ids[0]!);
    await client.dequeue(ids[1]!);
    await reaches(client, ids[2]!, 'expired');
    await makeDue(id);
    expect(await client.result(id)).toEqual(countsOf({ cancelled: 2, expired: 1 }));
    await tasks.delete(id);
    await expect.poll(keysOfFanOuts).toEqual([]);
    await expect(collect(client.children(id))).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('ends as cancelled when its queue is deleted', async () => {
    const { row, done, settled, client } = setUp({ shards });
    await client.fanOut(row, numbers(300), { onSettled: done });
    await expect(admin().queues.delete('rows')).rejects.toMatchObject({ code: 'CONFLICT' });
    await admin().queues.delete('rows', { force: true });
    expect(await keysOfFanOuts()).toEqual([]);
    await worker({ tasks: [done] });
    await expect.poll(() => settled).toMatchObject([{ state: 'cancelled', ...countsOf({ cancelled: 300 }) }]);
  });

  test('adds each child once when replies are lost', async () => {
    const { row, ran, client, work } = setUp({ shards });
    const proxy = await startProxy(redis.server.port);
    onTestFinished(() => proxy.close());
    await work();
    const id = await producer({ redis: proxy.url }).fanOut(row, numbers(1500), {
      onBatch: () => proxy.dropReplyTo(/family/),
    });
    expect(await client.result(id)).toEqual(countsOf({ completed: 1500 }));
    expect(ran).toHaveLength(1500);
    expect(proxy.droppedReplies()).toBeGreaterThan(1);
  });
});

test("counts children that move to their key's shard, through a retry and a cancellation", async () => {
  const { queue, client } = setUp({ shards: 3, keep: { completed: false } });
  const bad = new Set([7]);
  const keyed = defineTask({
    name: 'keyed',
    queue,
    key: { of: (n: number) => `tenant ${n % 7}`, concurrency: 1 },
    run(n: number, ctx) {
      if (bad.has(n)) throw new PermanentError('Bad');
      return n < 0 ? ctx.snooze('1h') : n;
    },
  });
  await worker({ tasks: [keyed], lease: '1s' });
  // By name, the producer cannot work out their keys.
  const id = await client.fanOut('keyed', numbers(60), { queue });
  expect(await client.result(id)).toEqual(countsOf({ completed: 59, failed: 1 }));
  bad.clear();
  await admin().tasks.bulk('retry', { parent: id });
  await expect
    .poll(async () => (await collect(client.children(id))).map(({ result }) => result))
    .toEqual([...numbers(60)]);

  const resting = await client.fanOut('keyed', Array(12).fill(-1), { queue });
  await expect.poll(() => admin().tasks.count({ parent: resting, state: 'scheduled' })).toBe(12);
  expect(await client.dequeue(resting)).toBe('cancelled');
  expect((await client.get(resting))?.progress).toEqual(countsOf({ cancelled: 12 }));
  await admin().tasks.bulk('delete', { parent: resting });
  await makeDue(resting);
  expect((await client.get(resting))?.progress).toEqual(countsOf({ cancelled: 12 }));
});

test('waits for a child that is retried just before the last in another shard ends', async () => {
  const { row, client, work } = setUp({ shards: 2 });
  const ids: string[] = [];
  const id = await client.fanOut(row, [0, 1], { onBatch: (some) => ids.push(...some) });
  await client.dequeue(ids[0]!);
  await admin().tasks.retry(ids[0]!);
  await client.dequeue(ids[1]!);
  expect(await client.get(id)).toMatchObject({ state: 'suspended' });
  await work();
  expect(await client.result(id)).toEqual(countsOf({ completed: 1, cancelled: 1 }));
});

test('has workflows and batch tasks as children, and `parent` finds the calls of a run', async () => {
  const { row, client } = setUp();
  const flow = defineWorkflow({ name: 'flow', input: z.number(), run: (n, steps) => steps.call('double', row, n) });
  const batch = defineBatchTask({
    name: 'batch',
    size: 4,
    wait: 1,
    run: (items: { input: number }[]) => items.map(({ input }) => -input),
  });
  await worker({ tasks: [row, flow, batch] });
  const ids = [await client.fanOut(flow, [1, 2]), await client.fanOut(batch, [1, 2, 3, 4, 5])];
  await Promise.all(ids.map((id) => client.result(id)));
  const [runs, items] = await Promise.all(ids.map((id) => collect(client.children(id))));
  expect([runs, items].map((children) => children!.map(({ result }) => result))).toEqual([
    [2, 4],
    [-1, -2, -3, -4, -5],
  ]);
  expect((await admin().tasks.list({ parent: runs![1]!.id })).items).toMatchObject([
    { task: 'row', inputPreview: '2' },
  ]);
});

test('is never run, whoever retries, promotes or signals it', async () => {
  const { row, ran, client, work } = setUp();
  const { tasks } = admin();
  const id = await client.fanOut(row, [1]);
  await client.signal(id, 'wake');
  await expect(tasks.runNow(id)).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(tasks.delete(id)).rejects.toMatchObject({ code: 'CONFLICT' });
  expect((await admin().queues.get('rows'))?.counts).toMatchObject({ waiting: 1, suspended: 1 });
  expect(await client.dequeue(id)).toBe('cancelled');
  await expect(tasks.retry(id)).rejects.toThrow(/is a fan-out.*Retry its children/);

  const stock = new Queue('{rows}', { prefix: redis.namespace, connection: { url: redis.url } });
  onTestFinished(() => stock.close());
  await (await stock.getJob(id))!.retry();
  await work();
  await reaches(client, id, 'failed');
  expect(ran).toEqual([]);
});

test('counts the children that a stock worker ends and a stock client removes', async () => {
  const { queue, client } = setUp();
  const ids: string[] = [];
  const id = await client.fanOut('row', numbers(700), { queue, attempts: 1, onBatch: (some) => ids.push(...some) });
  const settings = { prefix: redis.namespace, connection: { url: redis.url } };
  const stockQueue = new Queue('{rows}', settings);
  await stockQueue.remove(ids[650]!);
  const stock = new Worker('{rows}', async ({ data }) => data || Promise.reject(new Error('Zero')), {
    ...settings,
    concurrency: 20,
  });
  onTestFinished(() => stock.close().then(() => stockQueue.close()));
  await expect.poll(() => stockQueue.getCompletedCount()).toBe(698);
  // Some are deleted before any book has seen their ends.
  await admin().tasks.delete(ids[600]!);
  await makeDue(id);
  expect(await client.result(id)).toEqual(countsOf({ completed: 698, failed: 1, cancelled: 1 }));
  const children = await collect(client.children(id));
  expect([children[0], children[600], children[650]]).toMatchObject([
    { error: { message: 'Zero' } },
    { result: 600 },
    { error: { code: 'NOT_FOUND' } },
  ]);

  await stockQueue.remove(id);
  await makeDue(id);
  await worker({ tasks: [defineTask({ name: 'other', queue, run() {} })], lease: '1s' });
  await expect.poll(keysOfFanOuts).toEqual([]);
});

test.skipIf(!process.env.CI && !canBuildFirstRelease())('beside the first release', { timeout: 600_000 }, async () => {
  const { row, done, settled, client } = setUp({ keep: false });
  const first = await buildFirstRelease().then(() => loadRelease('first'));
  await redis.startAtFormat1();
  const run = (n: number) => (n === 5 ? Promise.reject(new first.PermanentError('Five')) : n * 2);
  const tasks = [first.defineTask({ name: 'row', queue: first.defineQueue({ name: 'rows', keep: false }), run })];
  const [old, oldProducer] = [first.createWorker({ ...redis.options, tasks }), first.createProducer(redis.options)];
  onTestFinished(() => old.stop().then(() => oldProducer.close()));

  const [id, cancelled] = [await client.fanOut(row, numbers(400)), await client.fanOut(row, [1], { onSettled: done })];
  expect(await oldProducer.dequeue(cancelled)).toBe('cancelled');
  await old.start();
  const { queues } = admin();
  await expect.poll(async () => (await queues.get('rows'))?.counts).toMatchObject({ waiting: 0, running: 0 });
  // It has kept none of the tasks, and no current worker serves their queue.
  await makeDue(id);
  expect(await client.result(id)).toEqual(countsOf({ completed: 399, failed: 1 }));
  expect((await collect(client.children(id))).slice(4, 6)).toMatchObject([
    { result: 8 },
    { error: { message: 'Five' } },
  ]);

  await worker({ tasks: [row, done], lease: '1s' });
  await expect.poll(() => settled).toMatchObject([{ id: cancelled, state: 'cancelled', total: 1 }]);
  expect(await redis.client.keys(`${redis.namespace}:*:outcome:*`)).toEqual([]);
});

test('runs on an adopted queue', async () => {
  const { row, client, work } = setUp({ bullmq: { prefix: `${redis.namespace}-bull`, name: 'rows' } });
  await work();
  const id = await client.fanOut(row, [1, 2]);
  expect(await client.result(id)).toEqual(countsOf({ completed: 2 }));
  expect((await collect(client.children(id))).map(({ result }) => result)).toEqual([2, 4]);
});

test('tells its watchers its progress and its end', async () => {
  const { queue, client } = setUp({ shards: 2 });
  const gate = deferred();
  const task = defineTask({ name: 'gated', queue, run: (n: number) => (n === 0 ? gate.promise : undefined) });
  const id = await client.fanOut(task, numbers(4));
  const events = [];
  for await (const event of client.watch(id)) {
    if (events.push(event) === 1) await worker({ tasks: [task], lease: '1s' });
    if (event.type === 'progress' && (event.progress as FanOutCounts).completed === 3) gate.resolve();
  }
  expect(events).toContainEqual(expect.objectContaining({ progress: { ...countsOf({}), total: 4 } }));
  expect(events.at(-1)).toMatchObject({ state: 'completed', result: countsOf({ completed: 4 }) });
});

test('ends for its watchers when its writer dies where there is no worker', async () => {
  const { row, client } = setUp();
  const { id } = await sinkOf(client).openFanOut({ queue: row.queue, task: row.name });
  await editHead(id, 'head.leaseUntil = 0');
  expect((await collect(client.watch(id))).at(-1)).toMatchObject({ state: 'failed', error: { code: 'LEASE_LOST' } });
});

test('gives its writer time to come back after an outage, but only once', async () => {
  const { row, client } = setUp();
  const { id } = await sinkOf(client).openFanOut({ queue: row.queue, task: row.name });
  const afterOutage = () => editHead(id, 'head.leaseUntil, head.seenAt = 0, 0').then(() => client.get(id));
  expect(await afterOutage()).toMatchObject({ state: 'suspended' });
  expect(await sinkOf(client).renewFanOut(id)).toBe(true);
  expect(await afterOutage()).toMatchObject({ state: 'suspended' });
  expect(await afterOutage()).toMatchObject({ state: 'failed', error: { code: 'LEASE_LOST' } });
});

test('renews its lease at each input of an iterable that blocks for long', async () => {
  const { row, client } = setUp();
  const renewFanOut = vi.fn(async () => true);
  const sink = Object.create(sinkOf(client), { renewFanOut: { value: renewFanOut } });
  const [now, clock] = [performance.now.bind(performance), vi.spyOn(performance, 'now')];
  onTestFinished(() => clock.mockRestore());
  function* blocking() {
    for (const n of [1, 2, 3]) {
      clock.mockImplementation(() => now() + n * 2500);
      yield n;
    }
  }
  await writeFanOut({ sink, maxDataSize: 99 }, row, blocking());
  expect(renewFanOut.mock.calls.length).toBeGreaterThanOrEqual(3);
});

test('enqueues onSettled again if Redis comes back without it', async () => {
  const { row, done, client } = setUp();
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  const caller = producer({ redis: proxy.url });
  await caller.get(await caller.fanOut(row, []));
  const id = await client.fanOut(row, [1], { onSettled: done });
  proxy.refuse();
  proxy.cutAt(/\xa6isTold/);
  const cancelling = caller.dequeue(id);
  await expect.poll(proxy.cuts).toBe(1);
  await redis.client.del(await redis.client.keys(`${redis.namespace}:*{default}:*`));
  proxy.heal();
  expect(await cancelling).toBe('cancelled');
  expect(await admin().tasks.count({ task: 'done' })).toBe(1);
});

test('tells its writer when Redis has lost it', async () => {
  const { row, client } = setUp();
  const onBatch = () => redis.client.flushall();
  await expect(client.fanOut(row, numbers(1200), { onBatch })).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('gives way to newer ones when the settled take too much room, unless it has a keepResult', async () => {
  const { row, client, work } = setUp();
  const ids = [await client.fanOut(row, [], { keepResult: '1h' })];
  ids.push(await client.fanOut(row, []), await client.fanOut(row, []));
  const own = `${redis.namespace}:own:{rows}:`;
  await redis.client.hincrby(`${own}kept`, 'fanOutBytes', 2 ** 30);
  for (const [index, id] of ids.entries()) await redis.client.zadd(`${own}fan-outs-settled`, 'XX', index, id);
  await makeDue(ids[2]!);
  await work();
  await expect.poll(keysOfFanOuts).not.toContain(`${own}fan-out:${ids[1]}`);
  expect(await Promise.all(ids.map(async (id) => (await client.get(id))?.state))).toEqual([
    'completed',
    undefined,
    'completed',
  ]);
});

test('keeps only states once its outcomes fill their room', async () => {
  const { queue, client } = setUp();
  const large = defineTask({ name: 'large', queue, run: (size: number) => 'x'.repeat(size) });
  // Its room is a sixteenth of that.
  await redis.client.config('SET', 'maxmemory', 64_000_000);
  const id = await client.fanOut(large, [1_500_000, 1_500_000, 1_500_000, 1]);
  await redis.client.config('SET', 'maxmemory', 0);
  await worker({ tasks: [large], concurrency: 1 });
  await client.result(id);
  expect(
    (await collect(client.children(id))).map(({ state, result, omitted }) => [state, result?.length ?? omitted]),
  ).toEqual([1_500_000, 1_500_000, true, 1].map((kept) => ['completed', kept]));
});

test("is left to its queue's retention after an hour, or after keepResult", async () => {
  const { row, client, work } = setUp({ shards: 2, keep: false });
  await work();
  const [brief, kept] = [await client.fanOut(row, [1, 2]), await client.fanOut(row, [1], { keepResult: '1d' })];
  await Promise.all([client.result(brief), client.result(kept)]);
  for (const id of [kept, brief]) await editHead(id, 'head.settledAt = head.settledAt - 3600000');
  await expect.poll(() => client.get(brief)).toBeUndefined();
  expect(await collect(client.children(kept))).toHaveLength(1);
  await admin().tasks.delete(kept);
  await expect.poll(keysOfFanOuts).toEqual([]);
});

test('can be written again for a run, and outlasts its writer while that run lives', async () => {
  const { row, ran, client, work } = setUp({ shards: 2 });
  const run = (await client.get(await client.enqueue('run', 0, { queue: 'runs' })))!;
  const parent = { id: run.id, enqueuedAt: run.enqueuedAt.getTime(), call: 'rows' };
  const writing = { sink: sinkOf(client), maxDataSize: 99, parent };
  const [turn, opened] = [new AbortController(), deferred<string>()];
  const options = { onBatch: () => turn.abort() };
  await rejection(
    writeFanOut({ ...writing, signal: turn.signal, onOpen: opened.resolve }, row, numbers(1200), options),
  );
  const id = await opened.promise;
  await editHead(id, 'head.leaseUntil = 0');
  expect(await client.get(id)).toMatchObject({ state: 'suspended', parentId: run.id, progress: { total: 500 } });

  await work();
  const writeAgain = () => writeFanOut(writing, row, numbers(1200));
  expect([await writeAgain(), await writeAgain()]).toEqual([id, id]);
  expect(await client.result(id)).toEqual(countsOf({ completed: 1200 }));
  expect(ran).toHaveLength(1200);
  const inbox = () => redis.client.hget(`${redis.namespace}:{runs}:${run.id}`, 'm:1');
  await expect
    .poll(async () => JSON.parse((await inbox()) ?? '{}'))
    .toMatchObject({ call: 'rows', id, state: 'completed' });
});

test('fails when its producer is closed under it', async () => {
  const { row, client } = setUp();
  const [closing, gate, written] = [producer(), deferred(), deferred<string[]>()];
  const writing = rejection(closing.fanOut(row, stalling(2, gate.promise), { onBatch: written.resolve }));
  const id = (await client.get((await written.promise)[0]!))!.parentId!;
  await closing.close();
  expect(await client.get(id)).toMatchObject({ state: 'failed', error: { code: 'STOPPED' } });
  gate.resolve();
  expect(await writing).toMatchObject({ code: 'STOPPED', id, written: 2 });
});

test('refuses bad arguments by name, before anything is written', async () => {
  const { row, done, client } = setUp();
  const refusals: [unknown, unknown, RegExp][] = [
    ['abc', undefined, /inputs/],
    [[], { unique: { key: 1 } }, /unique/],
    [[], { debounce: { key: 1, wait: 1 } }, /debounce/],
    [[], { onSettled: 'done' }, /onSettled/],
    [[], { priority: 0.5 }, /priority/],
  ];
  for (const [inputs, options, message] of refusals) {
    await expect(client.fanOut(row, inputs as [], options as {})).rejects.toThrow(message);
  }
  expect(await redis.keys()).toEqual([]);

  await expect(client.fanOut(row, [1, 'x' as never])).rejects.toMatchObject({
    code: 'INVALID_INPUT',
    index: 1,
    written: 1,
  });
  await expect(client.fanOut(row, [1], () => ({ queue: 'other' }))).rejects.toThrow(/all in one queue/);
  await expect(collect(client.children(await client.enqueue(row, 1)))).rejects.toThrow(/is not a fan-out/);
  await expect(collect(client.children(done, await client.fanOut(row, [])))).rejects.toThrow(/named "row", not "done"/);
});
