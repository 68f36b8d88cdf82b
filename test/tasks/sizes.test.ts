import { setImmediate as nextTurn } from 'node:timers/promises';
import { createAdmin, defineBatchTask, defineQueue, defineTask } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useFleet } from '../support/fleet.js';
import { startProxy } from '../support/proxy.js';
import { freePort } from '../support/redis.js';

const fleet = useFleet();
const { redis } = fleet;
const MIB = 1024 * 1024;
const text = (bytes: number) => 'x'.repeat(bytes);
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const make = defineTask({ name: 'make', run: (bytes: number) => text(bytes) });
const measure = defineTask({ name: 'measure', run: (input: string) => input.length });

async function link(bytesPerSecond = Infinity) {
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  proxy.throttle(bytesPerSecond);
  return proxy;
}

async function configure(name: string, value: string) {
  const [, before] = (await redis.client.config('GET', name)) as string[];
  await redis.client.config('SET', name, value);
  onTestFinished(async () => {
    await redis.client.config('SET', name, before!);
  });
}

function block(millis: number) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, millis);
}

describe('a batch', () => {
  test('starts before it is full when its inputs are large, and no reply holds more than one of them', async () => {
    const sizes: number[] = [];
    const lengths = defineBatchTask({
      name: 'lengths',
      size: 600,
      wait: '1s',
      run: (items: { input: string }[]) => (sizes.push(items.length), items.map(({ input }) => input.length)),
    });
    await configure('client-output-buffer-limit', 'normal 6mb 0 0');
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(lengths, Array(70).fill(text(MIB)));
    await fleet.worker({ tasks: [lengths] });
    expect(new Set(await Promise.all(ids.map((id) => producer.result(id))))).toEqual(new Set([MIB]));
    expect(Math.max(...sizes)).toBeGreaterThan(1);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(32);
  });

  test('completes when its results together are past what Redis takes', async () => {
    await configure('proto-max-bulk-len', '10mb');
    const makeAll = defineBatchTask({
      name: 'make-all',
      size: 10,
      run: (items: { input: number }[]) => items.map(({ input }) => text(input)),
    });
    const producer = fleet.producer();
    const ids = await producer.enqueueMany(makeAll, Array(10).fill(2 * MIB));
    await fleet.worker({ tasks: [makeAll] });
    for (const id of ids) expect(await producer.result(id)).toHaveLength(2 * MIB);
  });
});

describe.each(['proto-max-bulk-len', 'client-query-buffer-limit'])('past the %s of Redis', (limit) => {
  test('a result fails its own task and names the cause', async () => {
    await configure(limit, '3mb');
    const producer = fleet.producer();
    const [large, larger, ...others] = await producer.enqueueMany(make, [5 * MIB, 6 * MIB, 2 * MIB, 10, 2 * MIB]);
    await fleet.worker({ tasks: [make] });
    for (const id of [large!, larger!]) {
      await expect(producer.result(id)).rejects.toMatchObject({
        code: 'TASK_FAILED',
        cause: { code: 'TOO_LARGE', message: expect.stringContaining(limit) },
      });
    }
    const results = await Promise.all(others.map((id) => producer.result(id)));
    expect(results.map(({ length }) => length)).toEqual([2 * MIB, 10, 2 * MIB]);
  });

  test('an input is refused, and those beside it are written', async () => {
    await configure(limit, '3mb');
    const producer = fleet.producer();
    const sent = await Promise.allSettled(
      [10, 5 * MIB, 2 * MIB, 10].map((size) => producer.enqueue(measure, text(size))),
    );
    expect(sent.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled', 'fulfilled']);
    expect(sent[1]).toMatchObject({ reason: { code: 'TOO_LARGE', message: expect.stringContaining(limit) } });
  });
});

describe('a large enqueue whose replies are lost', () => {
  async function loseReplies(to: RegExp, times: number) {
    const proxy = await link();
    const producer = fleet.producer({ redis: proxy.url });
    await producer.enqueue(measure, '');
    proxy.rewrite({ request: (chunk) => (proxy.droppedReplies() < times && proxy.dropReplyTo(to), chunk) });
    const id = await producer.enqueue(measure, text(2 * MIB));
    expect(await producer.get(id)).toMatchObject({ state: 'waiting' });
    expect(await redis.client.zcard(`${redis.namespace}:{default}:prioritized`)).toBe(2);
    return proxy.droppedReplies();
  }

  test('is not taken to be too large while small calls are lost too', async () => {
    expect(await loseReplies(/x{100}|return 1\r/, 14)).toBeGreaterThanOrEqual(14);
  });

  test('is acknowledged if it was written, though it is never answered', async () => {
    expect(await loseReplies(/x{100}/, Infinity)).toBe(10);
  });
});

test('once Redis is too full for one batch of a turn, those behind it are refused too', async () => {
  const proxy = await link();
  const producer = fleet.producer({ redis: proxy.url });
  await producer.enqueue(make, 0);
  let isSpoilt = false;
  // The first half is turned down as if for memory, and the second finds room.
  const spoilOnce = (chunk: string) => (isSpoilt ? chunk : ((isSpoilt = true), chunk.replace(/evalsha/, 'evalshX')));
  proxy.rewrite({
    request: spoilOnce,
    reply: (chunk) =>
      chunk.includes('evalshX') ? '-OOM command not allowed\r\n' + chunk.replace(/^[^]*?(?=-TRYAGAIN|$)/, '') : chunk,
  });
  const ends = await Promise.all(upTo(100).map((size) => producer.enqueue(make, size).catch(({ code }) => code)));
  expect(new Set(ends)).toEqual(new Set(['REDIS_FULL']));
  expect(await redis.client.zcard(`${redis.namespace}:{default}:prioritized`)).toBe(1);
});

test('a large result outlasts a demotion, in which other calls keep ending its connection', async () => {
  const connections = async () => Number(/connections_received:(\d+)/.exec(await redis.client.info('stats'))![1]);
  let before = Infinity;
  const demoting = defineTask({
    name: 'demoting',
    async run() {
      await redis.client.replicaof('127.0.0.1', await freePort());
      before = await connections();
      return text(3 * MIB);
    },
  });
  const promote = () => redis.client.replicaof('NO', 'ONE');
  onTestFinished(async () => {
    await promote();
  });
  const id = await fleet.producer().enqueue(demoting);
  await fleet.worker({ redis: (await link(4 * MIB)).url, tasks: [demoting], lease: '1m' });
  await expect.poll(async () => (await connections()) - before).toBeGreaterThan(30);
  await promote();
  expect(await fleet.producer().result(id)).toHaveLength(3 * MIB);
});

test('checkpoints that are too large together are written one by one', async () => {
  await configure('proto-max-bulk-len', '3mb');
  const save = defineTask({
    name: 'save',
    attempts: 1,
    run: async (bytes: number, ctx) => (
      await ctx.checkpoint.set(text(bytes)),
      String(await ctx.checkpoint.get()).length
    ),
  });
  const producer = fleet.producer();
  const ids = await producer.enqueueMany(save, [2 * MIB, 2 * MIB, 2 * MIB, 4 * MIB]);
  await fleet.worker({ tasks: [save] });
  const ends = await Promise.all(ids.map((id) => producer.result(id).catch((error) => error.cause.code)));
  expect(ends).toEqual([2 * MIB, 2 * MIB, 2 * MIB, 'TOO_LARGE']);
});

test('schedules with large inputs are listed a few in each reply', async () => {
  const admin = createAdmin(redis.options);
  onTestFinished(() => admin.close());
  const names = upTo(12).map((number) => `large-${number + 10}`);
  for (const name of names) await admin.producer.enqueueEvery('1d', measure, text(MIB), { name });
  await configure('client-output-buffer-limit', 'normal 6mb 0 0');
  expect((await admin.schedules.list()).items.map(({ name }) => name)).toEqual(names);
});

describe('over a slow link', () => {
  test('a call outlasts its timeout for as long as its reply is arriving', async () => {
    const direct = fleet.producer();
    const ids = await direct.enqueueMany(make, [4 * MIB, 4 * MIB]);
    await fleet.worker({ tasks: [make] });
    await Promise.all(ids.map((id) => direct.result(id)));

    const producer = fleet.producer({ redis: (await link(4 * MIB)).url, timeout: '500ms' });
    const [info, result] = await Promise.all([producer.get(ids[0]!), producer.result(ids[1]!)]);
    expect([info?.result?.length, result.length]).toEqual([4 * MIB, 4 * MIB]);
  });

  test('an input and a result get through that each take longer than the silence limit and the lease', async () => {
    const producer = fleet.producer({ redis: (await link(400_000)).url, timeout: '20s' });
    const worker = await fleet.worker({ redis: (await link(400_000)).url, tasks: [make], lease: '2s' });
    const completed = worker.seen('task:completed');
    const direct = fleet.producer();
    const made = await direct.enqueue(make, 2.5 * MIB);
    const result = direct.result(made);
    // It would take the task over if the lease lapsed.
    await expect.poll(async () => (await direct.get(made))?.state).toBe('running');
    await fleet.worker({ tasks: [make], lease: '2s' });

    const sent = await producer.enqueue(measure, text(2.5 * MIB), { queue: 'elsewhere' });
    expect((await direct.get(sent))?.input).toHaveLength(2.5 * MIB);
    expect(await result).toHaveLength(2.5 * MIB);
    await expect.poll(() => completed.length).toBe(1);
    expect((await direct.get(made))?.history).toEqual([]);
  });
});

describe('an awaited result that is not kept', () => {
  const queue = defineQueue({ name: 'brief', keep: false });
  const brief = defineTask({ name: 'brief', queue, run: (bytes: number) => text(bytes) });

  async function awaitAll(producer: ReturnType<typeof fleet.producer>, sizes: number[]) {
    const ids = await producer.enqueueMany(brief, sizes);
    const lengths = Promise.all(ids.map(async (id) => (await producer.result(id)).length));
    await expect.poll(() => redis.client.scard(`${redis.namespace}:own:{brief}:noted`)).toBe(sizes.length);
    return { lengths };
  }

  test('arrives however large it is, and then leaves Redis', async () => {
    await configure('client-output-buffer-limit', 'pubsub 1mb 0 0');
    const sizes = Array(8).fill(7 * MIB);
    const { lengths } = await awaitAll(fleet.producer(), sizes);
    await fleet.worker({ tasks: [brief] });
    expect(await lengths).toEqual(sizes);
    const [box] = (await redis.keys()).filter((key) => key.includes(':results:'));
    await expect.poll(() => redis.client.hkeys(box!)).toEqual(['']);
  });

  test('arrives though its notice was lost', async () => {
    const proxy = await link();
    const producer = fleet.producer({ redis: proxy.url });
    const { lengths } = await awaitAll(producer, [5, MIB]);
    proxy.down();
    const completed = (await fleet.worker({ tasks: [brief] })).seen('task:completed');
    await expect.poll(() => completed.length).toBe(2);
    proxy.heal();
    expect(await lengths).toEqual([5, MIB]);
    await producer.close();
    expect((await redis.keys()).filter((key) => key.includes(':results:'))).toEqual([]);
  });
});

test('result waits out an outage that began before it was called', async () => {
  const proxy = await link();
  const sharded = defineTask({ name: 'make', queue: defineQueue({ name: 'wide', shards: 2 }), run: text });
  const producer = fleet.producer({ redis: proxy.url, timeout: '300ms' });
  const id = await producer.enqueue(sharded, 2);
  proxy.down();
  const result = producer.result(id);
  for (let count = 0; count < 2; count++) {
    await expect(producer.get(id)).rejects.toMatchObject({ code: expect.any(String) });
  }
  proxy.heal();
  await fleet.worker({ tasks: [sharded] });
  expect(await result).toBe('xx');
});

test('result and signal refuse the id of another task, whether it has ended or not', async () => {
  const producer = fleet.producer();
  const id = await producer.enqueue(make, 3);
  const refusal = { code: 'INVALID_ARGUMENT', message: expect.stringContaining('named "make", not "measure"') };
  await expect(producer.result(measure, id)).rejects.toMatchObject(refusal);
  await expect(
    producer.signal({ ...measure, signals: { go: undefined } } as never, id, 'go' as never, 1 as never),
  ).rejects.toMatchObject(refusal);
  await fleet.worker({ tasks: [make] });
  expect(await producer.result(make, id)).toBe('xxx');
  await expect(producer.result(measure, id)).rejects.toMatchObject(refusal);
});

describe('a blocked event loop', () => {
  test('does not use up the timeout of a call that needs several round trips', async () => {
    const enqueued = fleet.producer({ timeout: '1s' }).enqueue(make, 1);
    await nextTurn();
    block(1200);
    expect(await enqueued).toMatch(/^[\da-f-]{36}$/);
  });

  test("is not taken for Redis's silence", async () => {
    const warnings: string[] = [];
    const logger = { debug() {}, info() {}, warn: (_: object, line: string) => warnings.push(line), error() {} };
    const producer = fleet.producer({ timeout: undefined, logger });
    await producer.enqueue(make, 0);
    const enqueued = Promise.all(upTo(10).map((size) => producer.enqueue(make, size)));
    await new Promise((resolve) => process.nextTick(resolve));
    block(5600);
    await enqueued;
    expect(await redis.client.zcard(`${redis.namespace}:{default}:prioritized`)).toBe(11);
    expect(warnings).toEqual([]);
  });
});

describe('what waits in a producer', () => {
  const input = text(4 * MIB);

  test('is capped as soon as Redis freezes, and what was accepted is written once it is back', async () => {
    const proxy = await link();
    const producer = fleet.producer({ redis: proxy.url });
    await producer.enqueue(measure, '');
    proxy.freeze();
    const offers: Promise<string>[] = [];
    let refusal: unknown;
    const offer = () => producer.enqueue(measure, input).catch((error) => ((refusal ??= error), 'refused'));
    await expect.poll(() => (offers.push(offer()), refusal), { interval: 30 }).toMatchObject({ code: 'NOT_SENT' });

    proxy.heal();
    const accepted = (await Promise.all(offers)).filter((id) => id !== 'refused').length;
    expect(accepted).toBeLessThan(45);
    expect(await redis.client.zcard(`${redis.namespace}:{default}:prioritized`)).toBe(accepted + 1);
    await redis.client.flushall();
  });

  test('is mostly unsent, and so not in doubt, when its time is over', async () => {
    const proxy = await link();
    const producer = fleet.producer({ redis: proxy.url, timeout: '1s' });
    await expect.poll(() => producer.enqueue(measure, '').catch(() => {})).toBeDefined();
    proxy.freeze();
    const codes = await Promise.all(upTo(4).map(() => producer.enqueue(measure, input).catch(({ code }) => code)));
    expect(codes).toEqual(['OUTCOME_UNKNOWN', 'OUTCOME_UNKNOWN', 'NOT_SENT', 'NOT_SENT']);
  });

  test('is capped as soon in a worker, though it gives a large request longer', async () => {
    const proxy = await link();
    let accepted: number | undefined;
    const flood = defineTask({
      name: 'flood',
      async run(_: undefined, ctx) {
        await ctx.producer.enqueue(measure, input, { queue: 'elsewhere' });
        proxy.freeze();
        let [offers, isFull] = [0, false];
        const offer = () => ctx.producer.enqueue(measure, input, { queue: 'elsewhere' }).catch(() => (isFull = true));
        await expect.poll(() => (offers++, void offer(), isFull), { interval: 30 }).toBe(true);
        accepted = offers;
      },
    });
    await fleet.producer().enqueue(flood);
    await fleet.worker({ redis: proxy.url, tasks: [flood], shutdownTimeout: 0 });
    await expect.poll(() => accepted).toBeDefined();
    expect(accepted).toBeLessThan(45);
    proxy.down();
  });

  test('may pass the cap in a burst that Redis takes', async () => {
    const producer = fleet.producer({ timeout: undefined });
    onTestFinished(async () => {
      await redis.client.flushall();
    });
    expect(new Set(await Promise.all(upTo(50).map(() => producer.enqueue(measure, input)))).size).toBe(50);
  });
});
