import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { context, propagation } from '@opentelemetry/api';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { createAdmin, createSingleton, createWorker, defineBatchTask, defineQueue, defineTask } from 'drovermq';
import { defineWorkflow, PermanentError, RetryError } from 'drovermq';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { compiled, newPool, scratchDirectory } from '../../packages/pool/test/support.js';
import { reaches } from '../support/fleet.js';
import { startRedisServer } from '../support/redis.js';

new NodeTracerProvider().register();

const planted = new Set<string>();

/** A text that stands for the user's data in one place. Calling it is what puts it on the list to look for. */
function mark(place: string): string {
  const marker = `MARKER_${place.replaceAll(' ', '_')}_END`;
  planted.add(marker);
  return marker;
}

/** The marker, and the part of its base64 that its neighbours cannot change, at each of the three alignments. */
function formsOf(marker: string): string[] {
  const inBase64 = (before: string) => Buffer.from(before + marker).toString('base64');
  return [marker, ...['', '.', '..'].map((before) => inBase64(before).slice(4, -4))];
}

/** Runs every scene on a new Redis, and resolves with all that Redis was sent, ran and wrote down. */
async function record(encryption: { secrets: string[] } | false) {
  const directory = scratchDirectory();
  const server = await startRedisServer({ directory, args: ['--auto-aof-rewrite-percentage', '0'] });
  onTestFinished(() => server.stop('SIGKILL'));
  const monitor = connect(server.port, '127.0.0.1').setEncoding('latin1');
  let monitored = '';
  monitor.on('data', (text) => (monitored += text)).write('MONITOR\r\n');
  await once(monitor, 'data');

  const options = { redis: server.url, logger: false as const, encryption };
  const admin = createAdmin(options);
  const services: { stop(): Promise<unknown> }[] = [];
  const start = async (service) => (services.push(service), service.start());
  const serve = (tasks, more = {}) => start(createWorker({ ...options, scheduler: false, tasks, ...more }));
  try {
    const stage = { options, admin, producer: admin.producer, start, serve };
    await Promise.all(SCENES.map((scene) => scene(stage)));
  } finally {
    await Promise.all(services.map((service) => service.stop()));
    await admin.close();
  }

  const client = new Redis(server.url);
  await client.set('curtain', 'falls');
  client.disconnect();
  await expect.poll(() => monitored.includes('"curtain"')).toBe(true);
  monitor.destroy();
  await server.stop();
  const files = readdirSync(join(directory, 'appendonlydir'));
  const written = files.map((file) => readFileSync(join(directory, 'appendonlydir', file), 'latin1')).join();
  expect(written).toContain('curtain');
  const foundIn = (text: string) => [...planted].filter((one) => formsOf(one).some((form) => text.includes(form)));
  return { monitor: foundIn(monitored), appendOnlyFile: foundIn(written) };
}

async function plainTask({ producer, serve }) {
  const seen: unknown[] = [];
  const task = defineTask({
    name: 'plain',
    queue: defineQueue({ name: 'plain', shards: 2 }),
    key: { of: () => 'one' },
    backoff: 0,
    async run(input, ctx) {
      seen.push([input, ctx.meta, await ctx.checkpoint.get(), propagation.getActiveBaggage()?.getEntry('user')?.value]);
      if (ctx.attempt === 1) {
        await ctx.checkpoint.set(mark('checkpoint'));
        const cause = new AggregateError([new TypeError(mark('inner error'))], mark('cause'));
        throw Object.assign(new Error(mark('message'), { cause }), { stack: mark('stack') });
      }
      await ctx.log(mark('log'));
      await ctx.progress(mark('progress'));
      await ctx.emit(mark('output'));
      return new Map([['in an envelope', mark('result')]]);
    },
  });
  const [input, meta] = [new Set([mark('input in an envelope')]), { by: mark('meta') }];
  const baggage = propagation.createBaggage({ user: { value: mark('baggage') } });
  // By name, so that a worker must read its input to find its key's shard.
  const id = await context.with(propagation.setBaggage(context.active(), baggage), () =>
    producer.enqueue('plain', input, { queue: task.queue, meta, keepResult: '1m' }),
  );
  const watching = producer.watch(id);
  await watching.next();
  const awaited = producer.result(id);
  await serve([task]);

  const result = new Map([['in an envelope', mark('result')]]);
  const events = await Readable.from(watching).toArray();
  expect(events).toContainEqual(expect.objectContaining({ type: 'output', value: mark('output') }));
  expect(events).toContainEqual(expect.objectContaining({ type: 'progress', progress: mark('progress') }));
  expect(events.at(-1)).toMatchObject({ state: 'completed', result });
  expect(await awaited).toEqual(result);
  expect(seen.at(-1)).toEqual([input, meta, mark('checkpoint'), mark('baggage')]);
  const cause = { message: mark('cause'), errors: [{ name: 'TypeError', message: mark('inner error') }] };
  const history = [{ error: { message: mark('message'), stack: mark('stack'), cause } }];
  expect(await producer.get(id)).toMatchObject({ input, meta, result, logs: [mark('log')], history });
}

async function failedTask({ producer, serve }) {
  const reports: unknown[] = [];
  const onFailure = defineTask({ name: 'report', queue: 'failing', run: (report) => void reports.push(report) });
  const input = z.string().refine(() => false, { error: (issue) => `${String(issue.input)} and ${mark('refusal')}` });
  await serve([defineTask({ name: 'strict', queue: 'failing', input, onFailure, run() {} }), onFailure]);
  const id = await producer.enqueue('strict', mark('refused input'), { queue: 'failing' });
  await expect(producer.result(id)).rejects.toThrow(mark('refusal'));
  const error = { code: 'INVALID_INPUT', message: expect.stringContaining(mark('refusal')) };
  await expect.poll(() => reports).toMatchObject([{ input: mark('refused input'), error }]);
}

async function editedTask({ admin, producer, serve }) {
  const task = defineTask({ name: 'edited', queue: 'editing', run: (input) => input });
  const id = await producer.enqueue(task, mark('replaced input'));
  await admin.tasks.cancel(id);
  await admin.tasks.retry(id, { input: mark('new input') });
  await serve([task]);
  expect(await producer.result(id)).toBe(mark('new input'));
  expect((await producer.get(id)).history).toMatchObject([{ input: mark('replaced input') }]);
}

/** Drover's messages here quote the data. */
async function quotedData({ producer, serve }) {
  const queue = 'quoting';
  const noKey = (input) => {
    throw new Error(`No key in ${input}`);
  };
  const keyed = defineTask({ name: 'keyed', queue, key: { of: noKey }, run() {} });
  const unfit = defineTask({ name: 'unfit', queue, run: () => ({ [mark('name of a property')]: () => {} }) });
  const later = () => Promise.reject(new RetryError(mark('reason to retry'), { after: 1 }));
  await serve([keyed, unfit, defineTask({ name: 'later', queue, attempts: 2, run: later })]);
  const fails = async (name: string, text: string) =>
    expect(producer.result(await producer.enqueue(name, text, { queue }))).rejects.toThrow(text);
  await fails('keyed', mark('input without a key'));
  await fails('unfit', mark('name of a property'));
  await fails('later', mark('reason to retry'));
}

async function preparedOnAdoptedQueue({ producer, serve }) {
  const queue = defineQueue({ name: 'adopted', bullmq: { name: 'adopted' } });
  const task = defineTask({ name: 'task', queue, run: (input, { meta }) => [input, meta, mark('adopted result')] });
  await serve([task]);
  const [input, meta] = [mark('prepared input'), { by: mark('prepared meta') }];
  const { id, record: prepared } = await producer.prepare(task, input, { meta });
  await producer.enqueuePrepared([prepared]);
  expect(await producer.result(id)).toEqual([input, meta, mark('adopted result')]);
}

/** They are enough for a worker to send their results again, for retention. */
async function manyTasks({ producer, serve }) {
  const task = defineBatchTask({ name: 'many', queue: 'many', size: 50, run: (items) => items.map(answer) });
  const answer = ({ input }) => input === mark('batch input') && mark('batch result');
  const ids = await producer.enqueueMany(task, Array(300).fill(mark('batch input')));
  const burst = { debounce: { key: 'one', wait: 100 } };
  const [debounced] = await Promise.all([0, mark('batch input')].map((input) => producer.enqueue(task, input, burst)));
  await serve([task]);
  for (const id of [ids.at(-1), debounced]) expect(await producer.result(id)).toBe(mark('batch result'));
}

async function pooledTask({ admin, producer, serve }) {
  const POISON = join(scratchDirectory(), 'poison');
  const pool = newPool({
    module: new URL('./fixtures/printer.js', import.meta.url),
    launchers: [compiled({ POISON })],
  });
  await serve([], { pools: [pool], lease: '2s' });
  const [stdout, stderr] = [mark('stdout'), mark('stderr')];
  const id = await producer.enqueue('print', { lines: [stdout], stderr }, { queue: 'printing' });
  expect(await reaches(producer, id, 'completed')).toMatchObject({ stdout, stderr });

  writeFileSync(POISON, mark('why a pool is down'));
  process.kill(pool.processes()[0].pid, 'SIGKILL');
  await expect
    .poll(async () => JSON.stringify(await admin.queues.get('printing')))
    .toContain(mark('why a pool is down'));
}

async function workflowOfNodes({ producer, serve }) {
  const child = defineTask({
    name: 'child',
    queue: 'nodes',
    run: (input, { meta }) => [input, meta, mark('child result')],
  });
  const workflow = defineWorkflow({
    name: 'nodes',
    queue: 'nodes',
    data: () => ({ first: mark('first data') }),
    steps: (w) => [
      w.iterate(
        'each',
        () => new Map([[mark('key of an element'), mark('element')]]),
        (w) => [
          w.step('book', (ctx) => void (ctx.data.booked = [ctx.currentIteration, mark('changed data')]), {
            undo: { attempts: 1, run: () => Promise.reject(new Error(mark('error of an undo'))) },
          }),
          w.waitFor('go', { onSignal: (ctx, value) => void (ctx.data.signal = value) }),
        ],
      ),
      w.call('child', child, () => mark('child input'), { onResult: (ctx, result) => void (ctx.data.child = result) }),
      w.step('end', ({ input, cancel }) => {
        if (input.ending === 'fail') throw new PermanentError(mark('error of a step'));
        if (input.ending === 'cancel') cancel(mark('reason to cancel'));
      }),
    ],
  });
  const meta = { by: mark('inherited meta') };
  const begin = async (ending: string) => {
    const id = await producer.enqueue(workflow, { ending, large: mark('large input').repeat(100) }, { meta });
    await reaches(producer, id, 'suspended');
    await producer.signal(id, 'go', mark('signal'));
    return id;
  };
  const stop = (ctx, next) => {
    if (ctx.input.ending !== 'stop' || ctx.port.journal.version === undefined) return next();
    throw new PermanentError(mark('reason to stop').repeat(20));
  };
  await serve([workflow, child], { middleware: [stop] });
  const [completed, failed, cancelled, stopped] = await Promise.all(['', 'fail', 'cancel', 'stop'].map(begin));

  const data = {
    first: mark('first data'),
    booked: [mark('element'), mark('changed data')],
    signal: mark('signal'),
    child: [mark('child input'), meta, mark('child result')],
  };
  expect(await producer.result(completed)).toEqual(data);
  const run = await reaches(producer, failed, 'failed');
  expect(await producer.data(failed)).toEqual(data);
  expect(run.notUndone).toEqual([`each[0]/book: ${mark('error of an undo')}`]);
  expect(run.trace.map(({ error }) => error?.message)).toContain(mark('error of a step'));
  await expect(producer.result(cancelled)).rejects.toThrow(mark('reason to cancel'));
  const reason = `${mark('reason to stop').repeat(20).slice(0, 200)}…`;
  const { notUndone } = await reaches(producer, stopped, 'failed');
  expect(notUndone).toEqual([`each[0]/book: the run was stopped: ${reason}`]);
}

async function workflowAsFunction({ admin, producer, serve }) {
  const undone: unknown[] = [];
  const child = defineTask({
    name: 'child',
    queue: 'function',
    run: (_, { meta }) => Promise.reject(new PermanentError(`${String(meta.by)} ${mark('error of a child')}`)),
  });
  let isBroken = true;
  const workflow = defineWorkflow({
    name: 'function',
    queue: 'function',
    async run(_, flow) {
      const kept = await flow.step('keep', () => mark('result of a step'));
      const called = await flow.call('call', child, 0, { meta: { by: mark('meta of a call') } }).catch(String);
      const work = () => (isBroken ? Promise.reject(new PermanentError(mark('error in a function'))) : 0);
      await flow.step('work', work, { undo: () => void undone.push(kept) });
      return [kept, called];
    },
  });
  await serve([workflow, child]);
  const id = await producer.enqueue(workflow);
  await expect(producer.result(id)).rejects.toThrow(mark('error in a function'));
  expect(undone).toEqual([mark('result of a step')]);
  expect(await producer.data(id)).toEqual({ keep: mark('result of a step') });
  isBroken = false;
  await admin.tasks.retryStep(id);
  const called = expect.stringContaining(`${mark('meta of a call')} ${mark('error of a child')}`);
  expect(await producer.result(id)).toEqual([mark('result of a step'), called]);
}

async function fanOut({ producer, serve }) {
  const settled: unknown[] = [];
  const onSettled = defineTask({ name: 'done', queue: 'rows', run: (input, { meta }) => settled.push([input, meta]) });
  const row = defineTask({
    name: 'row',
    queue: 'rows',
    run: (input) => (input ? [input, mark('result of a row')] : Promise.reject(new PermanentError(mark('bad row')))),
  });
  await serve([row, onSettled]);
  const meta = { by: mark('meta of a fan-out') };
  const id = await producer.fanOut(row, [mark('row'), ''], { meta, onSettled });
  await expect.poll(() => settled).toMatchObject([[{ id, meta }, meta]]);
  expect(await Readable.from(producer.children(id)).toArray()).toMatchObject([
    { result: [mark('row'), mark('result of a row')] },
    { error: { message: mark('bad row') } },
  ]);

  function* broken() {
    yield 'first';
    throw new Error(mark('error of the inputs'));
  }
  const failure = await producer.fanOut(row, broken()).catch((error) => error);
  await expect(producer.result(failure.id)).rejects.toThrow(new RegExp(`not whole.*${mark('error of the inputs')}`));
}

async function schedule({ admin, producer, serve }) {
  const task = defineTask({ name: 'tick', queue: 'schedules', run: (input, { meta }) => [input, meta] });
  const [input, meta] = [mark('input of a schedule'), { by: mark('meta of a schedule') }];
  const id = await producer.enqueueEvery('1h', task, input, { meta });
  await serve([task]);
  expect(await producer.get(id)).toMatchObject({ input, meta });
  expect(await producer.result(await admin.schedules.runNow(id))).toEqual([input, meta]);
}

async function blob({ admin: { blobs } }) {
  const labels = { filename: mark('filename'), metadata: { by: mark('metadata') }, contentType: mark('type') };
  const content = mark('content').padStart(300_000);
  await blobs.put(content, labels);
  expect(await blobs.text(labels.filename, labels.metadata)).toBe(content);
  expect((await blobs.list()).items).toMatchObject([labels]);
}

async function singleton({ options, admin, start }) {
  const run = () => Promise.reject(new Error(mark('error of a singleton')));
  await start(createSingleton({ ...options, name: 'report', interval: '1h' }, run));
  await expect.poll(() => admin.singletons.list()).toMatchObject([{ lastError: mark('error of a singleton') }]);
}

// prettier-ignore
const SCENES = [
  plainTask, failedTask, quotedData, preparedOnAdoptedQueue, manyTasks, pooledTask, workflowOfNodes, workflowAsFunction,
  editedTask,
  fanOut, schedule, blob, singleton,
];

test('without encryption, every marker reaches Redis', async () => {
  const found = await record(false);
  expect(found).toEqual({ monitor: [...planted], appendOnlyFile: [...planted] });
  expect(planted.size).toBeGreaterThan(40);
});

test('with encryption, every marker reads back, and none reaches Redis', async () => {
  expect(await record({ secrets: [randomBytes(32).toString('base64')] })).toEqual({ monitor: [], appendOnlyFile: [] });
});
