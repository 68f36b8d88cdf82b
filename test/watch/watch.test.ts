import { Queue, Worker } from 'bullmq';
import { createAdmin, defineBatchTask, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { TaskContext, WatchEvent } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { collect, count, gather, outputs, puppet, states, values } from './watching.js';

const fleet = useFleet();
const { redis } = fleet;
const own = (name: string) => `${redis.namespace}:own:{default}:${name}`;
const base = (name: string) => `${redis.namespace}:{default}:${name}`;
const feedKeys = async () => (await redis.keys()).filter((key) => /:(output:|(old-)?feed)/.test(key));
const MiB = 1024 * 1024;

const emitAll = (all: unknown[], { emit }: TaskContext) => (all.forEach((value) => void emit(value)), 'done');
const echo = defineTask({ name: 'echo', run: emitAll });
const unkept = defineQueue({ name: 'default', keep: { completed: false, failed: false } });

function newAdmin() {
  const admin = createAdmin(redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

async function newProxy() {
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  return proxy;
}

/** A task that is running, and a watcher that knows it. */
async function running({ queue = undefined as typeof unkept | undefined, producer = fleet.producer() } = {}) {
  const { task, started, finish, fail } = puppet(queue);
  await fleet.worker({ tasks: [task], lease: '1s' });
  const id = await producer.enqueue(task, undefined);
  const watcher = gather(producer.watch(id));
  await watcher.reaches('running');
  return { id, producer, watcher, ctx: await started, finish, fail };
}

describe('a watcher', () => {
  test('gets every value once and in order, whether it joins before, during or after the run', async () => {
    const { task, started, finish } = puppet();
    const producer = fleet.producer();
    const id = await producer.enqueue(task, undefined);
    const before = gather(producer.watch(id));
    await before.reaches('waiting');
    await fleet.worker({ tasks: [task] });
    const ctx = await started;
    const during = [];
    for (const number of count(2000)) {
      const stored = ctx.emit(number);
      if (number % 7 === 0) void ctx.progress(number);
      if (number % 50 === 0) await stored;
      if (number % 400 === 0) during.push(gather(fleet.producer().watch(task, id)));
    }
    finish(new Date(5));
    const all = await Promise.all([before, ...during].map(({ ended }) => ended));
    for (const events of [...all, await collect(producer.watch(id))]) {
      expect(values(events)).toEqual(count(2000));
      expect(events.findLast(({ type }) => type === 'progress')).toMatchObject({ progress: 1995 });
      expect(events.at(-1)).toEqual({
        cursor: expect.any(String),
        type: 'state',
        state: 'completed',
        result: new Date(5),
      });
    }
    expect(states(before.events)).toEqual(['waiting', 'running', 'completed']);
  });

  test('goes on from any cursor, and gets any data as it was at the call', async () => {
    const data = [undefined, null, '', 'a\n!b', 1n, new Map([[1, new Date(7)]]), 'é'.repeat(100_000), { n: 1 }];
    await fleet.worker({ tasks: [echo] });
    const producer = fleet.producer();
    const id = await producer.enqueue(echo, data);
    await producer.result(id);
    const events = await collect(producer.watch(id, { after: null }));
    expect(values(events)).toEqual(data);
    for (const [index, { cursor }] of events.entries()) {
      expect(await collect(producer.watch(id, { after: cursor }))).toEqual(events.slice(index + 1));
    }
  });

  test('is told which attempt and which run made each value', async () => {
    let runs = 0;
    const task = defineTask({
      name: 'again',
      attempts: 2,
      backoff: 1,
      run(_, ctx) {
        void ctx.emit(++runs);
        if (runs === 2) ctx.snooze(1);
        if (runs < 4) throw new Error('Not yet.');
      },
    });
    await fleet.worker({ tasks: [task] });
    const producer = fleet.producer();
    const id = await producer.enqueue(task, undefined);
    const failed = await collect(producer.watch(id));
    expect(failed.at(-1)).toMatchObject({ state: 'failed', error: { name: 'Error', message: 'Not yet.' } });
    await newAdmin().tasks.retry(id);
    const retried = await collect(producer.watch(id, { after: failed.at(-1)!.cursor }));
    const sources = outputs([...failed, ...retried]).map(({ attempt, run }) => `${attempt}/${run}`);
    expect(sources).toEqual(['1/1', '2/2', '2/3', '1/4']);
    expect(retried.at(-1)).toMatchObject({ state: 'completed' });
  });

  test("gets the path of a workflow's step, nothing twice on a replay, and its suspension", async () => {
    const workflow = defineWorkflow({
      name: 'flow',
      async run(_, flow) {
        await flow.step('draft', (ctx) => void ctx.emit('a'));
        await flow.sleep('rest', '1h');
      },
    });
    const twice = defineWorkflow({
      name: 'twice',
      async run(_, flow) {
        await flow.step('one', (ctx) => void ctx.emit('a'));
        await flow.call('child', echo, ['of the child']);
        await flow.step('two', (ctx) => void ctx.emit('b'));
      },
    });
    await fleet.worker({ tasks: [workflow, twice, echo] });
    const producer = fleet.producer();
    const id = await producer.enqueue(workflow, undefined);
    const watcher = gather(producer.watch(id));
    await watcher.reaches('suspended');
    await producer.dequeue(id);
    expect((await watcher.ended).at(-1)).toMatchObject({ state: 'cancelled', error: { code: 'TASK_CANCELLED' } });
    expect(outputs(await collect(producer.watch(await producer.enqueue(twice, undefined))))).toMatchObject([
      { value: 'a', path: 'one', attempt: 1 },
      { value: 'b', path: 'two', attempt: 1 },
    ]);
  });

  test('gets only its own item of a batch', async () => {
    const run = (items: TaskContext[]) => items.forEach(({ emit, input }) => void emit(input));
    const batch = defineBatchTask({ name: 'batch', size: 3, run });
    await fleet.worker({ tasks: [batch] });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(batch, ['a', 'b', 'c']);
    expect(await Promise.all(ids.map((id) => collect(producer.watch(id)).then(values)))).toEqual([['a'], ['b'], ['c']]);
  });

  test("follows a task to its key's shard", async () => {
    const queue = defineQueue({ name: 'sharded', shards: 4, keep: { completed: false } });
    const keyed = defineTask({ name: 'keyed', queue, key: { of: (all: unknown[]) => String(all[0]) }, run: emitAll });
    const producer = fleet.producer();
    const ids = await Promise.all(count(8).map((key) => producer.enqueue('keyed', [key], { queue })));
    const watchers = ids.map((id) => gather(producer.watch(id)));
    await Promise.all(watchers.map((watcher) => watcher.reaches('waiting')));
    // These have an end on the shard that they leave.
    const admin = newAdmin();
    for (const index of count(8)) {
      await producer.dequeue(ids[index]!);
      await watchers[index]!.ended;
      await admin.tasks.retry(ids[index]!);
      watchers[index] = gather(producer.watch(ids[index]!));
      await watchers[index].reaches('waiting');
    }
    await fleet.worker({ tasks: [keyed] });
    const live = await Promise.all(watchers.map(({ ended }) => ended));
    const late = await Promise.all(ids.map((id) => collect(fleet.producer().watch(id))));
    for (const all of [live, late]) expect(all.map(values)).toEqual(count(8).map((key) => [key]));
  });

  test("follows another client's job, and starts afresh when its id is used again", async () => {
    const queue = defineQueue({ name: 'adopted', bullmq: { prefix: redis.namespace, name: 'old' } });
    const stock = new Queue('old', { prefix: redis.namespace, connection: { port: redis.server.port } });
    onTestFinished(() => stock.close());
    await fleet.worker({ tasks: [defineTask({ name: 'echo', queue, run: emitAll })] });
    for (const value of ['first', 'second']) {
      await stock.add('echo', [value], { jobId: 'same', removeOnComplete: true, timestamp: Date.now() - value.length });
      const events = await collect(fleet.producer().watch('adopted:same'));
      expect(events.slice(-2)).toMatchObject([{ value }, { state: 'completed', result: 'done' }]);
      expect(values(events)).toEqual([value]);
    }
  });

  test("gets a fan-out's counts as its progress, and then its end", async () => {
    const { task, started, finish } = puppet();
    const slowLast = defineTask({ name: 'row', run: (row: number, ctx) => row === 9 && task.run!(undefined, ctx) });
    const producer = fleet.producer();
    const watcher = gather(producer.watch(await producer.fanOut(slowLast, count(10))));
    await fleet.worker({ tasks: [slowLast] });
    await started;
    const progress = () => watcher.events.findLast((event) => event.type === 'progress')?.progress;
    await expect.poll(progress).toMatchObject({ total: 10, completed: 9 });
    finish(undefined);
    expect((await watcher.ended).at(-1)).toMatchObject({ state: 'completed', result: { total: 10, completed: 10 } });
    expect(progress()).toMatchObject({ completed: 10 });
  });

  test('sees a task expire that no worker serves', async () => {
    const producer = fleet.producer();
    const id = await producer.enqueue(echo, [], { expiresIn: 1 });
    expect((await collect(producer.watch(id))).at(-1)).toMatchObject({ state: 'expired' });
  });

  test('ends with its signal, its own return or its producer', async () => {
    const producer = fleet.producer();
    const id = await producer.enqueue(echo, []);
    const controller = new AbortController();
    const [aborted, closed] = [gather(producer.watch(id, { signal: controller.signal })), gather(producer.watch(id))];
    const returned = producer.watch(id);
    await Promise.all([aborted.reaches('waiting'), closed.reaches('waiting'), returned.next()]);
    const pending = returned.next();
    await returned.return!();
    expect(await pending).toEqual({ done: true, value: undefined });
    controller.abort('enough');
    await expect(aborted.ended).rejects.toBe('enough');
    await producer.close();
    await expect(closed.ended).rejects.toMatchObject({ code: 'STOPPED' });
  });
});

describe('through faults', () => {
  test('a watcher goes on after its connections were cut', async () => {
    const proxy = await newProxy();
    const { watcher, ctx, finish } = await running({ producer: fleet.producer({ redis: proxy.url }) });
    await ctx.emit(1);
    await watcher.has(1);
    proxy.down();
    await ctx.emit(2);
    proxy.heal();
    await watcher.has(1, 2);
    finish(undefined);
    expect(values(await watcher.ended)).toEqual([1, 2]);
  });

  test('a write that is sent again stores nothing twice', async () => {
    const proxy = await newProxy();
    await fleet.worker({ tasks: [echo], redis: proxy.url });
    proxy.dropReplyTo(/emitted.{1,40}once/s);
    const producer = fleet.producer();
    expect(values(await collect(producer.watch(await producer.enqueue(echo, ['once']))))).toEqual(['once']);
    expect(proxy.droppedReplies()).toBe(1);
  });

  test('a cursor skips nothing that was written after Redis lost its latest values', async () => {
    const { id, producer, watcher, ctx, finish } = await running();
    for (const value of [0, 1, 2, 3]) await ctx.emit(value);
    await watcher.has(...count(4));
    const { cursor } = watcher.events.at(-1)!;
    await redis.client.ltrim(own(`output:${id}`), 0, 1);
    for (const value of [4, 5, 6]) await ctx.emit(value);
    await watcher.has(...count(7));
    finish(undefined);
    expect(values(await collect(producer.watch(id, { after: cursor })))).toEqual([4, 5, 6]);
  });

  test('a worker that has lost its lease emits nothing', async () => {
    const { id, ctx, finish } = await running();
    await ctx.emit('mine');
    await redis.client.set(base(`${id}:lock`), 'another');
    await ctx.emit('no longer mine');
    expect(await redis.client.llen(own(`output:${id}`))).toBe(1);
    finish(undefined);
  });

  test('a watcher learns what a stock worker does, which sends no notice', async () => {
    const producer = fleet.producer();
    const watcher = gather(producer.watch(await producer.enqueue(echo, [])));
    await watcher.reaches('waiting');
    const options = { prefix: redis.namespace, connection: { port: redis.server.port } };
    const stock = new Worker('{default}', (job) => job.updateProgress(50).then(() => 'quietly'), options);
    onTestFinished(() => stock.close());
    expect((await watcher.ended).slice(-2)).toMatchObject([{ progress: 50 }, { result: 'quietly' }]);
  });

  test('a client that reads no notices is sent only so many, and a dead one is forgotten', async () => {
    const { id, ctx, watcher, finish } = await running();
    const subscriber = redis.client.duplicate();
    onTestFinished(() => subscriber.disconnect());
    const notices: string[] = [];
    await subscriber.on('message', (_, text) => notices.push(text)).subscribe(`${redis.namespace}:to:stalled`);
    const live = await redis.client.hget(own('followers'), id);
    await redis.client.multi().set(own('follower:stalled'), 0).hset(own('followers'), id, `${live} stalled`).exec();
    for (let left = 200; left > 0; left--) await ctx.emit('x'.repeat(10_000));
    await subscriber.ping();
    expect(notices.join('').length).toBeLessThan(1.1 * MiB);
    expect(JSON.parse(notices.at(-1)!)).toEqual({ type: 'news', shard: own('') });
    await redis.client.del(own('follower:stalled'));
    await expect.poll(() => redis.client.hget(own('followers'), id)).toBe(live);
    finish(undefined);
    expect(values(await watcher.ended)).toHaveLength(200);
  });
});

describe('output', () => {
  test('stops at its limit, across attempts, while the task goes on', async () => {
    const task = defineTask({
      name: 'chatty',
      backoff: 1,
      run(_, ctx) {
        for (let left = 100; left > 0; left--) void ctx.emit('x'.repeat(0.1 * MiB));
        if (ctx.attempt === 1) throw new Error('Again.');
        return 'done';
      },
    });
    await fleet.worker({ tasks: [task] });
    const producer = fleet.producer();
    const events = await collect(producer.watch(await producer.enqueue(task, undefined)));
    expect(values(events)).toHaveLength(159);
    expect(events.slice(-2)).toMatchObject([{ type: 'truncated', reason: 'limit' }, { result: 'done' }]);
  });

  test('that is larger than one call goes in parts, ahead of what was written after it', async () => {
    const { id, ctx, finish } = await running();
    for (const number of count(30)) void ctx.emit([number, 'x'.repeat(0.1 * MiB)]);
    await ctx.checkpoint.set('all emitted');
    expect(await redis.client.llen(own(`output:${id}`))).toBe(30);
    finish(undefined);
  });

  test('ends at a value that Redis refuses, ahead of the values and the end that follow', async () => {
    await redis.client.config('SET', 'proto-max-bulk-len', '1mb');
    onTestFinished(() => redis.client.config('SET', 'proto-max-bulk-len', '512mb').then(() => {}));
    const large = 'x'.repeat(2 * MiB);
    const run = (rest: string[], ctx: TaskContext) => emitAll(['a', large, ...rest], ctx);
    const [task, producer] = [defineTask({ name: 'large', run }), fleet.producer()];
    await fleet.worker({ tasks: [task] });
    for (const rest of [[], ['b']]) {
      const id = await producer.enqueue(task, rest);
      await producer.result(id);
      expect(await collect(producer.watch(id))).toMatchObject([
        { value: 'a' },
        { reason: 'refused' },
        { result: 'done' },
      ]);
    }
  });

  /** Sets `maxmemory` so that Redis has that many bytes below 75% of it. */
  async function leaveRoom(bytes: number) {
    const used = Number(/used_memory:(\d+)/.exec(await redis.client.info('memory'))![1]);
    await redis.client.config('SET', 'maxmemory', Math.round(((used + bytes) * 4) / 3));
    onTestFinished(() => redis.client.config('SET', 'maxmemory', 0).then(() => {}));
  }

  test('of many small tasks does not fill Redis either, and every watcher is told', async () => {
    const { ctx, id, producer, watcher, finish } = await running({ queue: unkept });
    const task = defineTask({ name: 'echo', queue: defineQueue({ name: 'talkers' }), run: emitAll });
    await fleet.worker({ tasks: [task] });
    await leaveRoom(0.2 * MiB);
    const inputs = count(50).map(() => ['x'.repeat(3000)]);
    let ids: string[] = [];
    for (let left = 20; left > 0; left--) {
      ids = await producer.enqueueMany(task, inputs);
      await collect(producer.watch(ids.at(-1)!)).catch(() => {});
    }
    expect(Number(await redis.client.get(`${redis.namespace}:own:{talkers}:feed-bytes`))).toBeLessThan(1.5 * MiB);

    await leaveRoom(0);
    await redis.client
      .multi()
      .set(own('feed-bytes'), MiB)
      .set('ballast', 'x'.repeat(0.3 * MiB))
      .exec();
    await ctx.emit('unheard');
    await expect.poll(() => watcher.events.at(-1)).toMatchObject({ type: 'truncated', reason: 'memory' });
    finish('done');
    const expected = [{ reason: 'memory' }, { result: 'done' }];
    expect((await watcher.ended).slice(1)).toMatchObject(expected);
    expect(await collect(producer.watch(id))).toMatchObject(expected);
    expect(Number(await redis.client.zscore(own('feeds'), id))).toBeLessThan(Date.now() + 60_000);
  });

  test('stops before it fills Redis', async () => {
    const { ctx, watcher, finish } = await running();
    await leaveRoom(2 * MiB);
    for (let left = 80; left > 0; left--) await ctx.emit('x'.repeat(0.1 * MiB));
    finish('done');
    expect((await watcher.ended).slice(-2)).toMatchObject([
      { type: 'truncated', reason: 'memory' },
      { result: 'done' },
    ]);
  });

  /** As if the task had ended eleven minutes ago. */
  async function age(id: string) {
    const then = Date.now() - 11 * 60_000;
    for (const key of [base(id), own(`outcome:${id}`)]) {
      if (await redis.client.exists(key)) await redis.client.hset(key, 'finishedOn', then);
    }
    await redis.client
      .multi()
      .hset(own(`feed:${id}`), 'endedAt', then)
      .zadd(own('feeds'), 0, id)
      .exec();
  }

  test('outlasts a task that is not kept, with its end, by ten minutes', async () => {
    const { id, producer, ctx, fail, watcher } = await running({ queue: unkept });
    void ctx.emit('a');
    void ctx.progress(1);
    fail(new PermanentError('No.'));
    await watcher.ended;
    expect(await producer.get(id)).toBeUndefined();
    const expected = [{ value: 'a' }, { progress: 1 }, { state: 'failed', error: { message: 'No.' } }];
    expect(await collect(producer.watch(id))).toMatchObject(expected);
    expect(Number(await redis.client.zscore(own('feeds'), id))).toBeGreaterThan(Date.now() + 9 * 60_000);
    await age(id);
    await expect.poll(feedKeys).toEqual([]);
    await expect(collect(producer.watch(id))).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('lives as long as a task that is kept, unless newer output needs the room', async () => {
    await fleet.worker({ tasks: [echo], lease: '1s' });
    const producer = fleet.producer();
    const [removed, old, recent] = (await producer.enqueueMany(echo, [['a'], ['b'], ['c']])) as [
      string,
      string,
      string,
    ];
    for (const id of [removed, old, recent]) await producer.result(id);
    await Promise.all([age(removed), age(old)]);
    await expect.poll(() => redis.client.zcard(own('old-feeds'))).toBe(2);
    expect(await collect(producer.watch(old))).toMatchObject([{ value: 'b' }, { result: 'done' }]);

    await redis.client.multi().del(base(removed)).zadd(own('feeds'), 0, removed).exec();
    await expect.poll(() => redis.client.exists(own(`output:${removed}`))).toBe(0);
    await redis.client.incrby(own('feed-bytes'), 300 * MiB);
    await expect.poll(() => redis.client.exists(own(`output:${old}`))).toBe(0);
    expect(await collect(producer.watch(old))).toMatchObject([{ reason: 'dropped' }, { result: 'done' }]);
    expect(values(await collect(producer.watch(recent)))).toEqual(['c']);
  });

  test('lives as long as a result that is kept, and a slow watcher is told if it goes', async () => {
    await fleet.worker({ tasks: [defineTask({ name: 'echo', queue: unkept, run: emitAll })], lease: '1s' });
    const producer = fleet.producer();
    const id = await producer.enqueue(echo, ['x'.repeat(0.1 * MiB), 'b'], { keepResult: '1h' });
    await producer.result(id);
    await age(id);
    await expect.poll(() => redis.client.zcard(own('old-feeds'))).toBe(1);
    expect(values(await collect(producer.watch(id)))).toHaveLength(2);
    for (const key of await feedKeys()) expect(await redis.client.pttl(key), key).toBeGreaterThan(0);

    const slow = producer.watch(id);
    await slow.next();
    await redis.client.incrby(own('feed-bytes'), 300 * MiB);
    await expect.poll(feedKeys).toEqual([]);
    expect(await collect(slow)).toMatchObject([{ reason: 'dropped' }, { result: 'done' }]);
  });

  test("goes with an operator's delete of its task or its queue", async () => {
    const worker = await fleet.worker({ tasks: [echo] });
    const [producer, admin] = [fleet.producer(), newAdmin()];
    const ids = await producer.enqueueMany(echo, [['a'], ['b']]);
    for (const id of ids) await producer.result(id);
    await worker.stop();
    await admin.tasks.delete(ids[0]!);
    await expect(collect(producer.watch(ids[0]!))).rejects.toMatchObject({ code: 'NOT_FOUND' });
    const waiting = await producer.enqueue(echo, []);
    const watcher = gather(producer.watch(waiting));
    await watcher.reaches('waiting');
    await admin.tasks.delete(waiting);
    expect((await watcher.ended).at(-1)).toMatchObject({ state: 'cancelled' });
    await admin.queues.delete('default');
    expect(await feedKeys()).toEqual([]);
  });
});

describe('many watchers', () => {
  const scriptCalls = async () => Number(/evalsha:calls=(\d+)/.exec(await redis.client.info('commandstats'))![1]);

  test('share two connections, and make no calls of their own while idle', async () => {
    const proxy = await newProxy();
    const producer = fleet.producer({ redis: proxy.url });
    const ids = await producer.enqueueMany(
      echo,
      count(1000).map((number) => [number]),
    );
    const { signal } = new AbortController();
    const watches = count(5000).map((index) => producer.watch(ids[index % 1000]!, { signal }));
    await Promise.all(watches.map((watch) => watch.next()));
    const ended = Promise.all(watches.map((watch) => collect<WatchEvent>(watch)));
    const before = await scriptCalls();
    await expect.poll(scriptCalls, { timeout: 10_000 }).toBeGreaterThan(before);
    expect(await scriptCalls()).toBeLessThan(before + 20);
    expect(proxy.connections()).toBe(2);
    await fleet.worker({ tasks: [echo] });
    expect((await ended).map(values)).toEqual(count(5000).map((index) => [index % 1000]));
  });

  test('a slow one holds up no other, and still gets everything', async () => {
    const { id, producer, watcher, ctx, finish } = await running({ queue: unkept });
    const slow = producer.watch(id);
    await slow.next();
    for (const number of count(300)) await ctx.emit(number);
    finish(undefined);
    expect(values(await watcher.ended)).toEqual(count(300));
    expect(values(await collect(slow))).toEqual(count(300));
  });

  test('leave nothing on a shard once they have gone, and a task that nobody watches has no feed', async () => {
    const { watcher, finish, id, producer } = await running();
    finish(undefined);
    await watcher.ended;
    await newAdmin().tasks.delete(id);
    await producer.result(await producer.enqueue('puppet', undefined, { queue: 'default' }));
    expect(await feedKeys()).toEqual([]);
    await expect.poll(() => redis.client.hexists(base('meta'), 'drover.followed'), { timeout: 10_000 }).toBe(0);
    expect(await redis.client.exists(own('followers'))).toBe(0);
  });
});
