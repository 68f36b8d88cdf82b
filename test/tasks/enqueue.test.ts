import { deferred } from '@drover/core';
import { defineQueue, defineTask, defineWorkflow, type Producer } from 'drovermq';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const echo = defineTask({ name: 'echo', run: (input: unknown) => input });

describe('enqueue', () => {
  it('runs a task and gives its result', async () => {
    const sum = defineTask({ name: 'sum', run: async ({ x, y }: { x: number; y: number }) => x + y });
    const producer = fleet.producer();
    const id = await producer.enqueue(sum, { x: 1, y: 2 }, { meta: { by: 'test' } });
    expect(id).toMatch(/^[\da-f]{8}-[\da-f]{4}-8[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    expect(await producer.get(id)).toMatchObject({
      id,
      task: 'sum',
      queue: 'default',
      state: 'waiting',
      attempts: 0,
      priority: 0,
    });

    await fleet.worker({ tasks: [sum] });
    expect(await producer.result(id)).toBe(3);
    expect(await fleet.producer().get(id.toUpperCase())).toMatchObject({
      state: 'completed',
      input: { x: 1, y: 2 },
      meta: { by: 'test' },
      result: 3,
      attempts: 1,
    });
  });

  it.each([
    [
      'rich types',
      { at: new Date(5), bytes: Buffer.from('ab'), big: 2n ** 80n, map: new Map([[1, new Set(['a'])]]), nan: NaN },
    ],
    ['text', 'søt 🐑 \0 "quoted"'],
    ['null', null],
    ['nothing', undefined],
    ['a large result', 'x'.repeat(200_000)],
  ])('carries %s there and back', async (_, value) => {
    const producer = fleet.producer();
    await fleet.worker({ tasks: [echo] });
    const id = await producer.enqueue(echo, value);
    expect(await producer.result(id)).toStrictEqual(value);
    expect(await producer.result(id)).toStrictEqual(value);
    expect((await producer.get(id))?.input).toStrictEqual(value);
  });

  it('keeps a large result out of the event stream', async () => {
    const producer = fleet.producer();
    await fleet.worker({ tasks: [echo] });
    await producer.result(await producer.enqueue(echo, 'x'.repeat(50_000)));
    expect(
      JSON.stringify(await fleet.redis.client.xrange(`${fleet.redis.namespace}:{default}:events`, '-', '+')).length,
    ).toBeLessThan(2000);
  });

  it('stores the input as given, so that a transform applies once', async () => {
    const double = defineTask({
      name: 'double',
      input: z.number().transform(async (n) => n * 2),
      output: z.number().transform(String),
      run: (n, ctx) => n + ctx.input,
    });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [double] });
    const id = await producer.enqueue(double, 4);
    expect(await producer.result(id)).toBe('16');
    expect((await producer.get(double, id))?.input).toBe(4);
  });

  it('serves lower priorities first, and equal ones in order', async () => {
    const ran: string[] = [];
    const note = defineTask({ name: 'note', run: (name: string) => ran.push(name) });
    const producer = fleet.producer();
    const plan = { late: 1_000_000, a: 0, urgent: -1_000_000, b: 0, soon: -1, c: 0 };
    await Promise.all(Object.entries(plan).map(([name, priority]) => producer.enqueue(note, name, { priority })));
    await fleet.worker({ tasks: [note], concurrency: 1 });
    await expect.poll(() => ran).toEqual(['urgent', 'soon', 'a', 'b', 'c', 'late']);
  });

  it("delays by Redis's clock, whatever the producer's says", async () => {
    const producer = fleet.producer();
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() - 300_000);
    const id = await producer.enqueueIn('300ms', echo, 1).finally(() => clock.mockRestore());
    await fleet.worker({ tasks: [echo] });
    const { enqueuedAt, startedAt } = await reaches(producer, id, 'completed');
    expect(Math.abs(Date.now() - enqueuedAt.getTime())).toBeLessThan(60_000);
    expect(startedAt!.getTime() - enqueuedAt.getTime()).toBeGreaterThanOrEqual(300);
  });

  it('runs at a moment, and tells the handler which', async () => {
    const when = defineTask({ name: 'when', run: (_: void, ctx) => ctx.scheduledFor });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [when] });
    const [soon, past, far] = [new Date(Date.now() + 200), new Date(1000), '2100-01-01T01:00:00+01:00'];
    expect(await producer.result(await producer.enqueueAt(soon, when))).toEqual(soon);
    expect(await producer.result(await producer.enqueueAt(past, when))).toEqual(past);
    expect(await producer.get(await producer.enqueueAt(far, when))).toMatchObject({
      state: 'scheduled',
      nextRunAt: new Date(far),
    });
  });

  it('expires a task that has not started, with or without a worker', async () => {
    const producer = fleet.producer();
    const [read, claimed] = await Promise.all([1, 2].map((n) => producer.enqueue(echo, n, { expiresIn: 20 })));
    await reaches(producer, read!, 'expired');
    const worker = fleet.idleWorker({ tasks: [echo] });
    const started = worker.seen('task:started');
    await worker.start();
    await producer.result(await producer.enqueue(echo, 3, { expiresIn: '1h' }));
    await expect(producer.result(claimed!)).rejects.toMatchObject({ code: 'TASK_EXPIRED' });
    expect(started).toHaveLength(1);
  });

  it('makes no second task of an id, even after the first has been removed', async () => {
    const run = vi.fn();
    const once = defineTask({ name: 'once', queue: defineQueue({ name: 'q', keep: false }), run });
    const producer = fleet.producer();
    const id = producer.newId(once);
    expect(await Promise.all([producer.enqueue(once, 1, { id }), producer.enqueue(once, 2, { id })])).toEqual([id, id]);
    await fleet.worker({ tasks: [once], concurrency: 1 });
    await expect.poll(() => producer.get(id)).toBeUndefined();
    await fleet.producer().enqueue(once, 3, { id });
    await producer.result(await producer.enqueue(once, 4, { keepResult: '1m' }));
    expect(run.mock.calls.map(([input]) => input)).toEqual([1, 4]);
  });

  it('sends what is pending at close, and refuses more', async () => {
    const producer = fleet.producer();
    const pending = producer.enqueue(echo, 1);
    await Promise.all([producer.close(), producer.close()]);
    expect((await fleet.producer().get(await pending))?.state).toBe('waiting');
    await expect(producer.enqueue(echo, 2)).rejects.toMatchObject({ code: 'NOT_SENT' });
    expect((await fleet.redis.keys()).filter((key) => key.includes('receipt'))).toEqual([]);
  });

  it.for<[string, (producer: Producer, run: string) => Promise<unknown>]>([
    ['enqueueEvery', (producer) => producer.enqueueEvery('1h', echo, 1)],
    ['enqueueMany of an array', (producer) => producer.enqueueMany(echo, Array.from({ length: 2000 }))],
    ['signal', (producer, run) => producer.signal(run, 'go')],
    ['dequeue', (producer, run) => producer.dequeue(run)],
  ])('finishes a pending %s at close', async ([, call]) => {
    const run = await fleet.producer().enqueue(defineWorkflow({ name: 'flow' }), {});
    const producer = fleet.producer();
    const [outcome] = await Promise.allSettled([call(producer, run), producer.close()]);
    expect(outcome).toMatchObject({ status: 'fulfilled' });
  });

  it('does not wait for a stream at close, and says where it stopped', async () => {
    const [written, closed] = [deferred<void>(), deferred<void>()];
    async function* stream() {
      yield 1;
      await closed.promise;
      yield 2;
    }
    const producer = fleet.producer();
    const sending = producer.enqueueMany(echo, stream(), { onBatch: () => written.resolve() });
    await written.promise;
    await producer.close();
    closed.resolve();
    await expect(sending).rejects.toMatchObject({ code: 'NOT_SENT', index: 1 });
  });

  it("registers a queue once for many copies of its definition, as a pool's tasks have", async () => {
    const { client } = fleet.redis;
    const producer = fleet.producer();
    await producer.enqueue(echo, 1);
    await client.config('RESETSTAT');
    await producer.enqueueMany(echo, Array.from({ length: 200 }), () => ({ queue: defineQueue({ name: 'copied' }) }));
    expect(Number(/cmdstat_evalsha:calls=(\d+)/.exec(await client.info('commandstats'))![1])).toBeLessThan(10);
  });
});

describe('unique and debounce', () => {
  it('holds a unique key until its task ends, for each task name', async () => {
    const producer = fleet.producer();
    const unique = { key: '{a}:*' };
    const ids = await Promise.all([1, 2, 3].map((n) => fleet.producer().enqueue(echo, n, { unique })));
    expect(new Set(ids).size).toBe(1);
    expect(await producer.enqueue('other', 1, { queue: 'default', unique })).not.toBe(ids[0]);
    await fleet.worker({ tasks: [echo] });
    await producer.result(ids[0]!);
    expect(await producer.enqueue(echo, 4, { unique })).not.toBe(ids[0]);
  });

  it('holds it for a time, whatever the retention', async () => {
    const brief = defineTask({ name: 'brief', queue: defineQueue({ name: 'q', keep: false }), run: () => {} });
    const producer = fleet.producer();
    await fleet.worker({ tasks: [brief] });
    const id = await producer.enqueue(brief, 1, { unique: { key: 'k', for: '1h' } });
    await expect.poll(() => producer.get(id)).toBeUndefined();
    expect(await producer.enqueue(brief, 2, { unique: { key: 'k', for: '1h' } })).toBe(id);
    const short = () => producer.enqueue(brief, 3, { unique: { key: 'short', for: 50 } });
    await expect.poll(short).not.toBe(await short());
  });

  it('turns a burst into one run with the last input', async () => {
    const producer = fleet.producer();
    const send = (n: number, wait: string) => producer.enqueue(echo, n, { debounce: { key: 'doc', wait } });
    const ids = [await send(1, '1h'), ...(await Promise.all([send(2, '1h'), send(3, '50ms')]))];
    expect(new Set(ids).size).toBe(1);
    await fleet.worker({ tasks: [echo] });
    expect(await producer.result(ids[0]!)).toBe(3);
    expect(await send(4, '1h')).not.toBe(ids[0]);
  });
});

describe('enqueueMany', () => {
  it('holds a paged source back while a batch is slow to be taken', async () => {
    const [taken, stalled] = [deferred(), deferred()];
    let read = 0;
    async function* pages() {
      for (; read < 5000; read++) {
        if (read % 100 === 0) await new Promise((resolve) => setTimeout(resolve, 25));
        yield read;
      }
    }
    const sending = fleet.producer().enqueueMany(echo, pages(), { onBatch: () => (stalled.resolve(), taken.promise) });
    await stalled.promise;
    // Until the source has stood still for several of its pages.
    let last = -1;
    await expect.poll(() => last === (last = read), { interval: 150 }).toBe(true);
    expect(read).toBeLessThanOrEqual(1500);
    read = 5000;
    taken.resolve();
    await sending;
  });
});

describe('result', () => {
  it('ends when the producer closes', async () => {
    const producer = fleet.producer();
    const id = await producer.enqueue(echo, 1);
    const waiting = producer.result(id).catch((error) => error.code);
    await producer.close();
    expect(await waiting).toBe('STOPPED');
  });

  it('reaches a waiter even if the task is not kept, and later only with keepResult', async () => {
    const brief = defineTask({ name: 'brief', queue: defineQueue({ name: 'q', keep: false }), run: (n: number) => n });
    const producer = fleet.producer();
    const [plain, kept] = [await producer.enqueue(brief, 1), await producer.enqueue(brief, 2, { keepResult: '1h' })];
    const waiting = producer.result(plain);
    await expect.poll(() => fleet.redis.client.hexists(`${fleet.redis.namespace}:{q}:${plain}`, 'd.watchers')).toBe(1);
    await fleet.worker({ tasks: [brief] });
    expect(await waiting).toBe(1);
    await expect(producer.result(plain)).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await reaches(producer, kept, 'completed');
    expect(await producer.result(brief, kept)).toBe(2);
  });

  it.each([
    '00000000-0000-4000-8000-000000000000',
    'nonsense',
    'default:meta',
    'default:prioritized',
    'default:events',
    'default:marker',
  ])('finds nothing at %s', async (id) => {
    const producer = fleet.producer();
    await producer.enqueue(echo, 1);
    expect(await producer.get(id)).toBeUndefined();
    expect(await producer.dequeue(id)).toBe('not-found');
    await expect(producer.result(id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });
});

describe('bad input', () => {
  it('has a configurable size limit', async () => {
    await expect(fleet.producer({ maxDataSize: 10 }).enqueue(echo, 'ø'.repeat(6))).rejects.toMatchObject({
      code: 'TOO_LARGE',
    });
    expect(await fleet.producer({ maxDataSize: 10_000_000 }).enqueue(echo, 'x'.repeat(9_000_000))).toHaveLength(36);
  });
});
