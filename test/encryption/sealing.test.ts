import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { createAdmin, createSingleton, defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { Queue } from 'bullmq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newPool } from '../../packages/pool/test/support.js';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();
const { redis } = fleet;
const [older, newer] = [randomBytes(32).toString('base64'), randomBytes(32).toString('base64')];
const READING = { encryption: { secrets: [older, newer], encrypt: false } };
const OLD = { encryption: { secrets: [older] } };
const ROTATED = { encryption: { secrets: [newer, older] } };
const NEW = { encryption: { secrets: [newer] } };

const jobKey = (id: string, queue = 'default') => `${redis.namespace}:{${queue}}:${id}`;
const ownKey = (name: string) => `${redis.namespace}:own:{default}:${name}`;
const echo = defineTask({ name: 'echo', run: (input) => input });

function openAdmin(options = {}) {
  const admin = createAdmin({ ...redis.options, ...options });
  onTestFinished(() => admin.close());
  return admin;
}

/** Changes one character in the first sealed text of a hash's field. */
async function damage(key: string, field: string) {
  const stored = (await redis.client.hget(key, field))!;
  const changed = stored.replace(/(?<=encrypted\\*":\\*"\w{8}\.)./, (first) => (first === 'A' ? 'B' : 'A'));
  expect(changed).not.toBe(stored);
  await redis.client.hset(key, field, changed);
}

describe('changed bytes', () => {
  test.each(['data', 'opts'])('in `%s` fail that task for good, and no other', async (field) => {
    const [inputs, reports]: unknown[][] = [[], []];
    const onFailure = defineTask({ name: 'report', run: (report) => void reports.push(report) });
    const task = defineTask({ name: 'task', onFailure, run: (input) => void inputs.push(input) });
    const producer = fleet.producer(OLD);
    const ids = await producer.enqueueMany(task, ['damaged', 'whole'], { meta: { by: 'ann' } });
    await damage(jobKey(ids[0]), field);
    await fleet.worker({ ...OLD, tasks: [task, onFailure] });

    const error = { code: 'DAMAGED', message: expect.stringContaining('has been changed') };
    expect(await reaches(producer, ids[0], 'failed')).toMatchObject({ attempts: 1, error });
    await expect.poll(() => reports).toMatchObject([{ error }]);
    expect(reports[0].input).toBe(field === 'data' ? undefined : 'damaged');
    expect(inputs).toEqual(['whole']);
  });

  test('in a checkpoint use no further attempt', async () => {
    const task = defineTask({
      name: 'task',
      backoff: 0,
      async run(_, ctx) {
        if (ctx.attempt > 1) return ctx.checkpoint.get();
        await ctx.checkpoint.set('half');
        await damage(jobKey(ctx.id), 'd.checkpoint');
        throw new Error('again');
      },
    });
    await fleet.worker({ ...OLD, tasks: [task] });
    const producer = fleet.producer(OLD);
    const id = await producer.enqueue(task, undefined, { attempts: 5 });
    expect(await reaches(producer, id, 'failed')).toMatchObject({ attempts: 2, error: { code: 'DAMAGED' } });
  });

  test.each(['j:done:charge', 'm:1'])("in a run's `%s` stop it, and list what it owes", async (field) => {
    const workflow = defineWorkflow({
      name: 'order',
      async run(_, flow) {
        await flow.step('charge', () => 'receipt', { undo() {} });
        await flow.waitFor('go');
      },
    });
    const [producer, first] = [fleet.producer(OLD), await fleet.worker({ ...OLD, tasks: [workflow] })];
    const id = await producer.enqueue(workflow);
    await reaches(producer, id, 'suspended');
    await first.stop();
    await producer.signal(id, 'go', 'now');
    await damage(jobKey(id), field);
    await fleet.worker({ ...OLD, tasks: [workflow] });
    expect(await reaches(producer, id, 'failed')).toMatchObject({
      error: { code: 'DAMAGED' },
      notUndone: [expect.stringMatching(/^charge: the run was stopped: The encrypted data has been changed/)],
    });
  });

  test('in a result, like a secret that is lacking, are told to whoever waits for it', async () => {
    await fleet.worker({ ...OLD, tasks: [echo] });
    const producer = fleet.producer(OLD);
    const [id, other] = await producer.enqueueMany(echo, ['one', 'other']);
    await Promise.all([id, other].map((each) => producer.result(each)));
    await damage(jobKey(id), 'returnvalue');
    for (const [reader, code] of [
      [producer, 'DAMAGED'],
      [fleet.producer(NEW), 'NO_SECRET'],
    ] as const) {
      await expect(reader.result(id)).rejects.toMatchObject({ code });
      await expect(Readable.from(reader.watch(id)).toArray()).rejects.toMatchObject({ code });
    }
    expect(await producer.result(other)).toBe('other');
  });
});

test('a run goes on while encryption is turned on and rotated', async () => {
  const workflow = defineWorkflow({
    name: 'list',
    data: () => ({ heard: [] }),
    steps: (w) =>
      [1, 2, 3].map((n) => w.waitFor(`${n}`, { onSignal: (ctx, value) => void ctx.data.heard.push(value) })),
  });
  const reader = fleet.producer(READING);
  const id = await reader.enqueue(workflow);
  for (const [index, options] of [READING, OLD, ROTATED].entries()) {
    const worker = await fleet.worker({ ...options, tasks: [workflow] });
    await fleet.producer(options).signal(id, `${index + 1}`, index);
    await expect.poll(async () => (await reader.data(id))?.heard).toHaveLength(index + 1);
    await worker.stop();
  }
  expect(await reader.result(id)).toEqual({ heard: [0, 1, 2] });
});

test('a text that looks sealed comes back as it was written', async () => {
  const producer = fleet.producer(OLD);
  const lookalike = (await redis.client.hget(
    jobKey(await producer.enqueue('other', 'hidden', { queue: 'default' })),
    'data',
  ))!;
  const task = defineTask({
    name: 'task',
    async run(input, ctx) {
      await ctx.log(lookalike);
      throw new PermanentError(`${JSON.stringify(input)} and ${lookalike}`);
    },
  });
  await fleet.worker({ ...OLD, tasks: [task] });
  const info = await reaches(producer, await producer.enqueue(task, JSON.parse(lookalike)), 'failed');
  expect(info).toMatchObject({ logs: [lookalike], error: { message: `${lookalike} and ${lookalike}` } });
});

test.each([
  ['no secret', {}],
  ['encrypt: false', READING],
])('with %s, a text that looks sealed is only text', async (_, options) => {
  const lookalike = '{"$drover":"","encrypted":"0123abcd.AAAA"}';
  const message = `${lookalike} or ${lookalike.replace(',', ', ')}`;
  const reports: unknown[] = [];
  const onFailure = defineTask({ name: 'report', run: ({ error }) => void reports.push(error.message) });
  const fail = () => Promise.reject(new PermanentError(message));
  const child = defineTask({ name: 'child', onFailure, run: (_input, ctx) => ctx.log(message).then(fail) });
  const workflow = defineWorkflow({
    name: 'parent',
    steps: (w) => [
      w.step('book', () => {}, { undo: { attempts: 1, run: fail } }),
      w.condition('cancels', ({ input }) => input, { whenTrue: [w.step('cancel', (ctx) => ctx.cancel(lookalike))] }),
      w.call('child', child, () => 0),
    ],
  });
  await fleet.worker({ ...options, tasks: [workflow, child, onFailure] });
  const producer = fleet.producer(options);
  const [failed, cancelled] = await producer.enqueueMany(workflow, [false, true]);

  const { notUndone, trace } = await reaches(producer, failed, 'failed');
  await expect(producer.result(failed)).rejects.toThrow(message);
  expect(notUndone).toEqual([`book: ${message}`]);
  expect(trace.at(-1).error.message).toBe(message);
  const called = await producer.get(trace.find((entry) => entry.child).child);
  expect(called).toMatchObject({ logs: [message], error: { message }, history: [{ error: { message } }] });
  await expect.poll(() => reports).toEqual([message]);
  await expect(producer.result(cancelled)).rejects.toThrow(lookalike);
  await openAdmin(options).tasks.retry(cancelled);
  await expect(producer.result(cancelled)).rejects.toThrow(lookalike);
});

test("the same failure again keeps no second stack, and Drover's own messages stay readable", async () => {
  const messages = ['down', 'down', 'gone'];
  const task = defineTask({
    name: 'task',
    backoff: 0,
    timeout: 200,
    run: (_, { attempt, signal }) =>
      new Promise((_resolve, reject) => {
        if (attempt <= messages.length) reject(new Error(messages[attempt - 1]));
        signal.addEventListener('abort', reject);
      }),
  });
  await fleet.worker({ ...OLD, tasks: [task] });
  const producer = fleet.producer(OLD);
  const { id, history } = await reaches(producer, await producer.enqueue(task, 0, { attempts: 4 }), 'failed');
  const stack = expect.any(String);
  expect(history.slice(0, 3).map(({ error }) => error)).toEqual([
    { name: 'Error', message: 'down', stack },
    { name: 'Error', message: 'down' },
    { name: 'Error', message: 'gone', stack },
  ]);
  expect(await redis.client.hget(jobKey(id), 'failedReason')).toBe('The task ran past its timeout of 200ms.');
});

test('what a task prints is cut as plain text is, and takes little more room', async () => {
  const pool = newPool({ module: new URL('./fixtures/printer.js', import.meta.url) });
  await fleet.worker({ ...OLD, pools: [pool] });
  const producer = fleet.producer(OLD);
  async function print(lines: string[], before?: string) {
    const id = await producer.enqueueIn('1h', 'print', { lines }, { queue: 'printing' });
    if (before) await redis.client.hset(jobKey(id, 'printing'), 'd.stdout', before);
    await openAdmin(OLD).tasks.runNow(id);
    const { stdout } = await reaches(producer, id, 'completed');
    return { stdout, stored: await redis.client.hstrlen(jobKey(id, 'printing'), 'd.stdout') };
  }

  const trickle = await print(Array(200).fill('.'), 'plain');
  expect(trickle.stdout).toBe(`plain${'.'.repeat(200)}`);
  expect(trickle.stored).toBeLessThan(500);
  const lines = Array.from({ length: 60 }, (_, n) => `${n}${'€'.repeat(300)}\n`);
  const flood = await print(lines, 'plain');
  expect(flood.stdout).toBe(
    Buffer.from(lines.join(''))
      .subarray(-32_768)
      .toString()
      .replace(/^\uFFFD+/, ''),
  );
  expect(flood.stored).toBeLessThan(2 * 32_768);
  expect((await print(['end'], 'x'.repeat(32_768))).stdout).toBe(`${'x'.repeat(32_765)}end`);
});

test('the limit on output counts the plain values', async () => {
  const piece = 'x'.repeat(500_000);
  const task = defineTask({
    name: 'task',
    async run(_, ctx) {
      for (let n = 0; n < 35; n++) await ctx.emit(piece);
    },
  });
  await fleet.worker({ ...OLD, tasks: [task] });
  const producer = fleet.producer(OLD);
  const events = await Readable.from(producer.watch(await producer.enqueue(task))).toArray();
  expect(events.filter(({ type }) => type === 'output')).toHaveLength(Math.floor(2 ** 24 / piece.length));
  expect(events).toContainEqual(expect.objectContaining({ type: 'truncated', reason: 'limit' }));
});

test("another BullMQ client reads its own job's result, progress and log", async () => {
  const queue = defineQueue({ name: 'legacy', bullmq: { prefix: redis.namespace, name: 'legacy' } });
  const run = (input, ctx) => Promise.all([ctx.progress(50), ctx.log('a line')]).then(() => input);
  await fleet.worker({ ...OLD, tasks: [defineTask({ name: 'task', queue, run })] });
  const stock = new Queue('legacy', { connection: { port: redis.server.port }, prefix: redis.namespace });
  onTestFinished(() => stock.close());
  const { id } = await stock.add('task', { n: 1 });
  await expect.poll(() => stock.getJob(id!)).toMatchObject({ returnvalue: { n: 1 }, progress: 50 });
  expect((await stock.getJobLogs(id!)).logs).toEqual(['a line']);
});

test("another BullMQ client's copy of an encrypted task leaves nothing readable", async () => {
  const queue = defineQueue({ name: 'legacy', bullmq: { prefix: redis.namespace, name: 'legacy' } });
  const workflow = defineWorkflow({
    name: 'echo',
    queue,
    async run(input, flow) {
      await flow.sleep('rest', 1);
      return flow.step('log', (ctx) => ctx.log(input.slice(0, 7)).then(() => input));
    },
  });
  const stock = new Queue('legacy', { connection: { port: redis.server.port }, prefix: redis.namespace });
  onTestFinished(() => stock.close());
  const producer = fleet.producer(OLD);
  await fleet.worker({ ...OLD, tasks: [workflow] });
  // A run's later turns are claimed without a large input.
  for (const input of ['private', 'private'.repeat(1000)]) {
    const { data } = (await stock.getJob(await producer.enqueueIn('1h', workflow, input)))!;
    const copy = await stock.add('echo', data);
    await expect.poll(() => copy.getState()).toBe('completed');
    expect(JSON.stringify([await stock.getJob(copy.id!), await stock.getJobLogs(copy.id!)])).not.toContain('private');
  }
});

test.each([
  ['JSON', { b: 1, a: 2 }, { a: 2, b: 1 }],
  ['an envelope', new Set([1, 2]), new Set([2, 1])],
])('a schedule of %s stays the same schedule, and moves to the newest secret', async (_, input, reordered) => {
  const meta = { by: 'ann' };
  const register = (options, given = input) => fleet.producer(options).enqueueEvery('1h', echo, given, { meta });
  const id = await register(READING);
  const read = () => redis.client.hmget(ownKey(`schedule:${id}`), 'data', 'slot', 'digest');
  const [plain, ...place] = await read();
  expect(await register(OLD)).toBe(id);
  const [sealed] = await read();
  expect(sealed).not.toBe(plain);
  for (const options of [OLD, READING]) expect(await register(options, reordered)).toBe(id);
  expect(await read()).toEqual([sealed, ...place]);

  expect(await register(ROTATED, reordered)).toBe(id);
  expect((await read()).slice(1)).toEqual(place);
  expect(await fleet.producer(NEW).get(id)).toMatchObject({ input, meta, state: 'scheduled' });
});

describe('a process that lacks the secret', () => {
  const waiting = () => redis.client.zrangebyscore(ownKey('outbox'), '-inf', '(0');

  test('leaves an onFailure task to one that has it', async () => {
    const reports: unknown[] = [];
    const onFailure = defineTask({ name: 'report', run: (report) => void reports.push(report) });
    const id = await fleet.producer(OLD).enqueueIn('1h', echo, 'input');
    // As a worker leaves it that dies between a task's failure and the relay.
    const [input, handler] = [await redis.client.hget(jobKey(id), 'data'), { name: 'report', queue: 'default' }];
    const failure = { type: 'failure', handler, jobId: id, input, error: { name: 'Error', message: 'down' }, at: 1 };
    await redis.client.hset(ownKey('outbox-items'), '0', JSON.stringify(failure));
    await redis.client.zadd(ownKey('outbox'), 1, '0');
    await fleet.worker({ ...NEW, tasks: [onFailure] });
    await expect.poll(waiting).toHaveLength(1);
    await fleet.worker({ ...ROTATED, tasks: [onFailure] });
    await expect.poll(() => reports).toMatchObject([{ id, input: 'input' }]);
    await expect.poll(waiting).toEqual([]);
  });

  test('cancels a fan-out, and leaves its onSettled task likewise', async () => {
    const settled: unknown[] = [];
    const onSettled = defineTask({ name: 'done', run: (input) => void settled.push(input) });
    const id = await fleet.producer(OLD).fanOut(echo, [1], { meta: { by: 'ann' }, onSettled });
    expect(await fleet.producer().dequeue(id)).toBe('cancelled');
    await expect.poll(waiting).toHaveLength(1);
    await fleet.worker({ ...OLD, tasks: [onSettled] });
    await expect.poll(() => settled).toMatchObject([{ id, state: 'cancelled', meta: { by: 'ann' } }]);
  });

  test("stores no singleton's error, if it has no secret at all", async () => {
    const admin = openAdmin(OLD);
    await admin.producer.enqueue(echo, 1);
    const run = () => Promise.reject(new Error('private'));
    const singleton = createSingleton({ ...redis.options, name: 'report', interval: '1h' }, run);
    onTestFinished(() => singleton.stop());
    await singleton.start();
    await expect
      .poll(() => admin.singletons.list())
      .toMatchObject([{ lastError: expect.stringContaining('no secret') }]);
  });
});

describe('a blob', () => {
  const content = randomBytes(600_000);
  const chunkKey = (id: string, index: number) => `${redis.namespace}:blob:{${id}}:${index}`;
  const readChunk = async (id: string, index: number) => (await redis.client.getBuffer(chunkKey(id, index)))!;

  test.each<[string, (id: string, other: string) => Promise<Buffer>]>([
    ['cut', async (id) => (await readChunk(id, 0)).subarray(0, -1)],
    ['from another place', (id) => readChunk(id, 1)],
    ['from another blob', (_, other) => readChunk(other, 0)],
    ['plain', async () => content.subarray(0, 256 * 1024)],
  ])('gives nothing of a chunk that is %s', async (_, forge) => {
    const { blobs } = openAdmin(OLD);
    const [id, other] = [await blobs.put(content), await blobs.put(content)];
    await redis.client.set(chunkKey(id, 0), await forge(id, other));
    await expect((await blobs.stream(id))[Symbol.asyncIterator]().next()).rejects.toMatchObject({ code: 'DAMAGED' });
    expect((await blobs.get(other)).equals(content)).toBe(true);
  });

  test('that is plain still reads, even if it holds a copy of a sealed chunk', async () => {
    const { blobs } = openAdmin(OLD);
    const copy = await readChunk(await blobs.put('content'), 0);
    expect(await blobs.get(await openAdmin(READING).blobs.put(copy))).toEqual(copy);
  });

  test('without its secret is listed and deleted, and does not pass for an older one', async () => {
    const labels = { filename: 'report.txt', metadata: { user: 7 } };
    await openAdmin(READING).blobs.put('older', labels);
    const id = await openAdmin(OLD).blobs.put('newer', labels);
    const { blobs } = openAdmin();
    await expect(blobs.text(labels.filename, labels.metadata)).rejects.toMatchObject({ code: 'NO_SECRET' });
    const [hidden, plain] = (await blobs.list()).items;
    expect(hidden).toMatchObject({ id, size: 5, encrypted: true });
    expect([hidden.filename, hidden.metadata, plain.filename]).toEqual([undefined, {}, labels.filename]);
    expect(await blobs.delete(id)).toBe(true);
    expect(await blobs.text(labels.filename)).toBe('older');
  });
});
