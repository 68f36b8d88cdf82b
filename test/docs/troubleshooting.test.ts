import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { promisify } from 'node:util';
import {
  createAdmin,
  createPool,
  createProducer,
  defineQueue,
  defineSchedule,
  defineTask,
  defineWorkflow,
  PermanentError,
  type WorkerOptions,
} from 'drovermq';
import { createServer } from 'drovermq/server';
import { startTestFleet } from 'drovermq/testing';
import { build, type BuildOptions } from 'esbuild';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { commandOn } from '../cli/command.js';
import { aborted, reaches, useFleet, watchStarts } from '../support/fleet.js';
import { ROOT, startProcess } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { freePort } from '../support/redis.js';
import { usePage } from './project.js';

const { folder, blocks } = usePage('docs/troubleshooting.md');
const fleet = useFleet();
const { redis } = fleet;
const { drover } = commandOn(redis);
const execute = promisify(execFile);
const covered: string[] = [];

/** Their messages come from Jest or from a bundle of the built package, and this file has neither. */
const NOT_REPRODUCED = ['A pool does not start from a bundle', 'Jest does not exit, or cannot load Drover'];

afterEach(() => void vi.unstubAllEnvs());

/** A quoted line matches whatever the width of its columns, and `…` matches any text. */
function toPattern(line: string) {
  const literal = line.trim().replaceAll(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(literal.replaceAll(/ +/g, ' +').replaceAll('…', '.+'));
}

/** Runs a line of the page as a shell would. Only `doctor` and `--check` may exit with a complaint. */
async function runLine(line: string, id: string) {
  const values: Record<string, string> = {
    '"$ID"': id,
    '"$REDIS_URL"': redis.url,
    'tasks.ts': join(folder, 'tasks.ts'),
  };
  const words = line.replace(/ +#.*/, '').split(' ');
  const [program = '', ...args] = words.map((word) => values[word] ?? word.replaceAll("'", ''));
  if (program !== 'drover') return (await execute(program, args)).stdout;
  const { code, stdout, stderr } = await drover(...args);
  if (!/doctor|--check/.test(line)) expect(code, `${line}\n${stderr}`).toBe(0);
  return stdout + stderr;
}

/** Follows what stands under one heading, and gathers all that its reader would see. */
function createReader(heading: string) {
  const own = (language: string) =>
    blocks
      .filter((block) => block.heading === heading && block.language === language)
      .map(({ code }) => code.trimEnd().split('\n'));
  const note = (_: object, message: string) => void (reader.seen += `${message}\n`);
  const reader = {
    seen: '',
    commands: own('sh'),
    quotes: own('text').flat(),
    logger: { debug: note, info: note, warn: note, error: note },
    logged: (message: string) => expect.poll(() => reader.seen).toContain(message),
    /** Runs the next block of commands. */
    run: async (id = '') => {
      let output = '';
      for (const line of reader.commands.shift()!) output += await runLine(line, id);
      reader.seen += output;
      return output;
    },
    fails: async (code: string, call: () => unknown) => {
      const error = await (async () => call())().then(
        () => expect.unreachable('The call succeeded.'),
        (failure) => failure,
      );
      expect(error.code, error.message).toBe(code);
      note({}, error.message);
    },
  };
  return reader;
}

/** A test that brings about a symptom. It must run every command under the heading, and see every quoted line. */
function symptom(heading: string, reproduce: (reader: ReturnType<typeof createReader>) => Promise<void>) {
  covered.push(heading);
  test(heading, async () => {
    const reader = createReader(heading);
    await reproduce(reader);
    expect(reader.commands).toEqual([]);
    for (const line of reader.quotes) expect(reader.seen).toMatch(toPattern(line));
  });
}

function openAdmin() {
  const admin = createAdmin(redis.options);
  onTestFinished(() => admin.close());
  return admin;
}

async function openProxy() {
  const proxy = await startProxy(redis.server.port);
  onTestFinished(() => proxy.close());
  return proxy;
}

async function limitMemory(maxmemory: string, policy: string) {
  onTestFinished(async () => {
    await redis.client.config('SET', 'maxmemory', 0, 'maxmemory-policy', 'noeviction');
  });
  await redis.client.config('SET', 'maxmemory', maxmemory, 'maxmemory-policy', policy);
}

const serve = (options: WorkerOptions) => fleet.worker({ shutdownTimeout: 0, ...options });
const queue = 'mail';
const welcome = defineTask({ name: 'welcome', queue, run: (_: unknown) => 'sent' });
const endless = defineTask({ name: 'endless', queue, run: (_: void, ctx) => aborted(ctx.signal) });
const flaky = defineTask({
  name: 'flaky',
  queue,
  backoff: '1h',
  run(_: void, ctx) {
    if (ctx.attempt === 1) throw new Error('Status 503');
  },
});
const orderOf = (version: number, steps: string[] = []) =>
  defineWorkflow({
    name: 'order',
    queue,
    version,
    steps: (w) => [w.waitFor('approval'), ...steps.map((name) => w.step(name, () => {}))],
  });

/** Enqueues a task, and waits until it is in `state`. */
async function enqueued(name: string, state = 'waiting') {
  const producer = fleet.producer();
  const id = await producer.enqueue(name, undefined, { queue });
  const becomes = (next: string) => reaches(producer, id, next);
  await becomes(state);
  return { id, becomes, producer };
}

/** Enqueues a task, and waits until `worker` has called its handler. */
async function startedOn(worker: Awaited<ReturnType<typeof serve>>, name: string) {
  const starts = watchStarts(worker);
  const task = await enqueued(name, 'running');
  await starts(task.id);
  return task;
}

symptom('Where to start', async ({ run }) => {
  const { id } = await enqueued('welcome');
  expect(await run(id)).toMatch(/ok +version[^]*There are no nodes[^]*State +waiting/);
});

symptom('No worker serves its queue', async ({ run }) => {
  await serve({ tasks: [welcome], namespace: `${redis.namespace}-other` });
  const task = await enqueued('welcome');
  await run(task.id);
  await serve({ tasks: [welcome] });
  await task.becomes('completed');
});

symptom('No worker has its handler', async ({ run }) => {
  await serve({ tasks: [welcome] });
  const task = await enqueued('welcom');
  await expect.poll(async () => (await drover('doctor')).stdout).toContain('welcom');
  await run();
  await serve({ tasks: [defineTask({ name: 'welcom', queue, run() {} })] });
  await task.becomes('completed');
});

symptom('Its queue is paused or at a limit', async ({ run }) => {
  await serve({ tasks: [welcome] });
  const { queues } = openAdmin();
  await queues.pause(queue);
  await queues.update(queue, { concurrency: 0 });
  const task = await enqueued('welcome');
  expect((await drover('doctor')).stdout).toMatch(/warning +queues/);
  await run();
  await run();
  await task.becomes('completed');
});

symptom('Every worker is busy', async ({ run }) => {
  const parent = defineTask({
    name: 'parent',
    queue,
    run: async (_: void, { producer, signal }) => producer.result(await producer.enqueue(welcome, 1), { signal }),
  });
  await fleet.producer().enqueueMany(parent, Array<void>(5).fill(undefined));
  await serve({ tasks: [parent, welcome] });
  const { queues } = openAdmin();
  await expect.poll(async () => (await queues.get(queue))?.counts).toMatchObject({ running: 5, waiting: 5 });
  await run();
});

symptom('Its key is busy', async ({ run }) => {
  const sync = defineTask({
    name: 'sync',
    queue,
    key: { of: () => 'acme' },
    run: (_: void, ctx) => aborted(ctx.signal),
  });
  await serve({ tasks: [sync] });
  const { producer } = await enqueued('sync', 'running');
  await run(await producer.enqueue(sync));
});

symptom('It is not due yet', async ({ run }) => {
  await serve({ tasks: [flaky] });
  const task = await enqueued('flaky', 'retrying');
  await run(task.id);
  await run(task.id);
  await task.becomes('completed');
});

symptom('It threw or timed out', async ({ run, logger }) => {
  const deaf = defineTask({ name: 'deaf', queue, timeout: 20, backoff: '1h', run: () => new Promise(() => {}) });
  await serve({ tasks: [deaf], timeoutGrace: 20, logger });
  await run((await enqueued('deaf', 'retrying')).id);
});

symptom('Its worker was stopped', async ({ logger }) => {
  const worker = await fleet.worker({ tasks: [endless], logger });
  const task = await startedOn(worker, 'endless');
  await worker.stop();
  expect((await task.becomes('waiting')).history).toEqual([]);
});

symptom('It was enqueued twice', async ({ run }) => {
  const inputs = ['ada', 'ada', 'bo'].map((name) => ({ to: `${name}@example.com` }));
  const ids = await fleet.producer().enqueueMany(welcome, inputs);
  const listed = await run();
  expect(ids.map((id) => listed.includes(id))).toEqual([true, true, false]);
});

symptom('The worker stopped renewing its lease', async ({ run, logger, logged }) => {
  const proxy = await openProxy();
  const worker = await serve({ tasks: [endless], redis: proxy.url, lease: '1s', logger });
  const task = await startedOn(worker, 'endless');
  proxy.down();
  await serve({ tasks: [defineTask({ name: 'endless', queue, run() {} })], lease: '1s' });
  await task.becomes('completed');
  proxy.heal();
  await logged('task lost its lease');
  await run(task.id);
});

symptom('This task keeps killing its worker', async ({ run }) => {
  const task = await enqueued('killer');
  // To Redis, a worker that is cut off for good is a dead one.
  for (let deaths = 0; deaths < 3; deaths++) {
    const proxy = await openProxy();
    const killer = defineTask({ name: 'killer', queue, run: (_: void, ctx) => aborted(ctx.signal) });
    const worker = fleet.idleWorker({ tasks: [killer], redis: proxy.url, lease: '1s', shutdownTimeout: 0 });
    const starts = worker.seen('task:started');
    await worker.start();
    await expect.poll(() => starts).toHaveLength(1);
    proxy.down();
  }
  await serve({ tasks: [defineTask({ name: 'killer', queue, run() {} })], lease: '1s' });
  await task.becomes('failed');
  await run(task.id);
  await run(task.id);
  await task.becomes('completed');
});

symptom('`NOT_SENT`', async ({ fails }) => {
  const nowhere = fleet.producer({ redis: `redis://127.0.0.1:${await freePort()}`, timeout: 300 });
  await fails('NOT_SENT', () => nowhere.enqueue(welcome, 1));
  const stranger = fleet.producer({ redis: redis.url.replace('//', '//nobody:wrong@'), timeout: '1s' });
  await fails('NOT_SENT', () => stranger.enqueue(welcome, 1));
  await stranger.close();
  await fails('NOT_SENT', () => stranger.enqueue(welcome, 1));
});

symptom('`OUTCOME_UNKNOWN`', async ({ fails }) => {
  const { sendWelcome } = await import(join(folder, 'send-welcome.ts'));
  const proxy = await openProxy();
  const producer = fleet.producer({ redis: proxy.url, timeout: '1s' });
  await producer.enqueue(welcome, 1);
  proxy.mute();
  const enqueue = vi.spyOn(producer, 'enqueue');
  const sent = sendWelcome(producer, 'ada@example.com');
  await fails('OUTCOME_UNKNOWN', () => enqueue.mock.results[0]!.value);
  proxy.heal();
  const id = await sent;
  const { items } = await openAdmin().tasks.list({ input: { to: 'ada@example.com' } });
  expect(items).toMatchObject([{ id }]);
});

symptom('`TOO_LARGE` or `INVALID_INPUT`', async ({ fails }) => {
  const producer = fleet.producer();
  await fails('TOO_LARGE', () => producer.enqueue(welcome, 'x'.repeat(9_000_000)));
  await fails('INVALID_INPUT', () => producer.enqueue(welcome, { done() {} }));
});

symptom('`INVALID_ARGUMENT`', async ({ fails }) => {
  const producer = fleet.producer();
  await fails('INVALID_ARGUMENT', () => producer.enqueue('welcome', 1, {} as never));
  await fails('INVALID_ARGUMENT', () => producer.enqueue(welcome, 1, { delay: 30 } as never));
  await fails('INVALID_ARGUMENT', () => producer.enqueueIn('30' as never, welcome, 1));
});

symptom('`REDIS_FULL`', async ({ fails }) => {
  await limitMemory('1', 'noeviction');
  await fails('REDIS_FULL', () => fleet.producer().enqueue(welcome, 1));
});

symptom('`NOT_FOUND`', async ({ run, fails }) => {
  const forgetful = defineQueue({ name: queue, keep: { completed: false } });
  const task = defineTask({ name: 'welcome', queue: forgetful, run: () => 'sent' });
  const ends = (await serve({ tasks: [task] })).seen('task:completed');
  const producer = fleet.producer();
  const removed = await producer.enqueue(task);
  const kept = await producer.enqueue(task, undefined, { keepResult: '1h' });
  await expect.poll(() => ends).toHaveLength(2);
  await fails('NOT_FOUND', () => producer.result(removed));
  await run();
  expect(await producer.result(kept)).toBe('sent');
});

symptom('`TIMEOUT` or no answer', async ({ fails }) => {
  const { id, producer } = await enqueued('welcome');
  await fails('TIMEOUT', () => producer.result(id, { timeout: 50 }));
  await serve({ tasks: [welcome] });
  expect(await producer.result(id)).toBe('sent');
});

symptom('Redis is refused as `INCOMPATIBLE`', async ({ run, fails }) => {
  await limitMemory('1gb', 'allkeys-lru');
  await fails('INCOMPATIBLE', () => serve({ tasks: [welcome] }));
  await run();
  await serve({ tasks: [welcome] });

  // Redis 6 cannot parse a script's first line of flags.
  const old = await openProxy();
  old.rewrite({
    request: (text) => text.replaceAll('#!lua', '#?lua'),
    reply: (text) => text.replace(/redis_version:\d/, 'redis_version:6'),
  });
  await fails('INCOMPATIBLE', () => serve({ tasks: [welcome], redis: old.url }));
});

symptom('`worker.start()` never resolves', async ({ logger, logged }) => {
  const proxy = await openProxy();
  proxy.down();
  const started = serve({ tasks: [welcome], redis: proxy.url, logger });
  await logged('cannot reach');
  proxy.heal();
  await started;
});

symptom('The worker has no handlers', async ({ run }) => {
  writeFileSync(join(folder, 'tasks.ts'), 'export const config = {};');
  await run();
});

symptom('There is no Redis to use', async ({ fails }) => {
  vi.stubEnv('NODE_ENV', 'production').stubEnv('REDIS_URL', undefined);
  await fails('INVALID_ARGUMENT', () => createProducer());
  vi.stubEnv('PATH', folder).stubEnv('DROVER_REDIS_SERVER', undefined);
  await fails('NOT_FOUND', () => startTestFleet({ tasks: [welcome] }));
});

symptom('My script never exits', async () => {
  const script = startProcess(join(folder, 'script.mts'), [], { cwd: folder, env: { REDIS_URL: redis.url } });
  expect(await script.exited, script.stderr).toBe(0);
  expect(await redis.client.zcard('drover:{mail}:prioritized')).toBe(1);
});

symptom('The worker is slow to stop', async ({ run }) => {
  const worker = await serve({ tasks: [endless], shutdownTimeout: '1m' });
  const { id, producer } = await startedOn(worker, 'endless');
  const stopped = worker.stop();
  expect(await run()).toContain(id);
  await producer.dequeue(id);
  await stopped;
});

symptom("A pool's process dies", async ({ run }) => {
  const module = join(folder, 'images.ts');
  writeFileSync(
    module,
    `import { defineTask } from '${ROOT}packages/entries/src/producer.ts';
    const run = () => (console.error('Giving up.'), process.exit(3));
    export const resize = defineTask({ name: 'resize', queue: 'mail', backoff: '1h', run });`,
  );
  await serve({ pools: [createPool({ name: 'images', module, size: 1 })] });
  expect(await run((await enqueued('resize', 'retrying')).id)).toContain('Giving up.');
});

symptom('A pool cannot start', async ({ fails }) => {
  const pool = createPool({ name: 'images', module: './missing.js', size: 1, logger: false });
  await fails('INVALID_ARGUMENT', () => pool.start());
});

symptom('It does not fire, or fires late', async ({ run }) => {
  await fleet.producer().enqueueEvery('1h', welcome, 1, { startAt: new Date(Date.now() - 20_000) });
  const ends = (await serve({ tasks: [welcome], scheduler: false })).seen('task:completed');
  await run();
  await serve({ tasks: [defineTask({ name: 'other', run() {} })], scheduler: true });
  await expect.poll(() => ends).toHaveLength(1);
});

symptom('It skips runs', async ({ run }) => {
  const digest = defineSchedule({ name: 'digest', every: 100, task: flaky });
  await serve({ tasks: [flaky], schedules: [digest], scheduler: true });
  await expect.poll(async () => (await drover('schedule', 'show', 'digest')).stdout).toMatch(/Skipped +[1-9]/);
  await run();
});

symptom('It fires at the wrong hour', async ({ run }) => {
  await fleet.producer().enqueueEvery({ cron: '0 8 * * *' }, welcome, 1, { name: 'digest' });
  await run();
});

symptom('I deleted it from the code, and it still fires', async ({ run }) => {
  const digest = defineSchedule({ name: 'digest', every: '1h', task: flaky });
  await (await fleet.worker({ tasks: [flaky], schedules: [digest] })).stop();
  await serve({ tasks: [flaky] });
  await run();
  await run();
  expect((await openAdmin().schedules.list()).items).toEqual([]);
});

symptom('It stays `suspended`', async ({ run }) => {
  await serve({ tasks: [orderOf(1)] });
  const order = await enqueued('order', 'suspended');
  await run(order.id);
  await order.producer.signal(order.id, 'aproval');
  await expect.poll(async () => (await drover('task', 'show', order.id)).stdout).toContain('aproval');
  await run(order.id);
  await order.becomes('completed');
});

/** A run of version 1 that wakes after a deploy of other code. */
async function wakeAfterDeploy(deployed: ReturnType<typeof orderOf>) {
  const old = await fleet.worker({ tasks: [orderOf(1)] });
  const order = await enqueued('order', 'suspended');
  await old.stop();
  const worker = await serve({ tasks: [deployed] });
  await order.producer.signal(order.id, 'approval');
  return { ...order, deployBoth: () => worker.reload({ tasks: [orderOf(1), orderOf(2, ['ship'])] }) };
}

symptom('No worker has its version', async ({ run }) => {
  const order = await wakeAfterDeploy(orderOf(2, ['ship']));
  await expect.poll(async () => (await drover('doctor')).code).toBe(1);
  await run();
  await order.deployBoth();
  await order.becomes('completed');
});

symptom('Its nodes have changed', async ({ run }) => {
  const order = await wakeAfterDeploy(orderOf(1, ['ship']));
  await order.becomes('failed');
  await run(order.id);
  await order.deployBoth();
  await run(order.id);
  await order.becomes('completed');
});

symptom('It needs attention', async ({ run }) => {
  const charge = vi.fn<() => void>();
  const undo = vi.fn<() => Promise<void>>().mockRejectedValueOnce(new PermanentError('Refund refused'));
  const ship = () => Promise.reject(new PermanentError('No stock'));
  const steps = defineWorkflow({
    name: 'order',
    queue,
    steps: (w) => [w.step('charge', charge, { undo }), w.step('ship', ship)],
  });
  await serve({ tasks: [steps] });
  const order = await enqueued('order', 'failed');
  expect(await run(order.id)).toContain('failed, needs attention');
  await run(order.id);
  expect((await order.becomes('failed')).needsAttention).toBeFalsy();
  expect([charge.mock.calls.length, undo.mock.calls.length]).toEqual([1, 2]);
});

symptom("Redis's memory grows", async ({ run }) => {
  const broken = defineTask({
    name: 'broken',
    queue,
    attempts: 1,
    run: (_: number) => Promise.reject(new Error('No')),
  });
  await serve({ tasks: [broken] });
  const { blobs, tasks, producer } = openAdmin();
  await blobs.put('a,b', { filename: 'report.csv' });
  await producer.enqueueMany(broken, Array<number>(120).keys());
  const failures = () => tasks.count({ queue, state: 'failed' });
  await expect.poll(failures).toBe(120);
  expect(await run()).toMatch(/FAILED[^]* 120 [^]*report\.csv/);
  await run();
  await expect.poll(failures).toBe(100);
});

/** Starts a server on loopback, and gives a way to pause the queue through it. */
async function openServer(reader: { seen: string }, allowedHosts?: string[]) {
  await enqueued('welcome');
  const port = await freePort();
  const server = createServer({ ...redis.options, port, allowedHosts });
  onTestFinished(() => server.stop());
  await server.start();
  const target = { host: '127.0.0.1', port, method: 'POST', path: '/api/v1/queues/mail/pause' };
  return async (headers: Record<string, string>) => {
    const [reply]: IncomingMessage[] = await once(request({ ...target, headers }).end(), 'response');
    const body = await readText(reply!);
    if (body) reader.seen += `${JSON.parse(body).error?.message}\n`;
    return reply!.statusCode;
  };
}

symptom('It asks for a token', async (reader) => {
  const ask = await openServer(reader);
  expect(await ask({ via: '1.1 proxy' })).toBe(401);
  const viewer = await openAdmin().tokens.create({ name: 'bo', role: 'viewer' });
  expect(await ask({ authorization: 'Bearer wrong' })).toBe(401);
  expect(await ask({ authorization: `Bearer ${viewer.token}` })).toBe(403);
  const [token] = /drover_\S+/.exec(await reader.run())!;
  expect(await ask({ via: '1.1 proxy', authorization: `Bearer ${token}` })).toBeLessThan(300);
});

symptom('This server does not answer to that name', async (reader) => {
  const host = 'ops.example.com';
  expect(await (await openServer(reader))({ host })).toBe(403);
  expect(await (await openServer(reader, [host]))({ host })).toBe(401);
});

symptom('esbuild or tsx reports an error', async (reader) => {
  const outfile = join(folder, 'bundle.mjs');
  const bundle = (options: BuildOptions) =>
    build({
      entryPoints: [join(folder, 'script.mts')],
      tsconfig: `${ROOT}tsconfig.json`,
      bundle: true,
      format: 'esm',
      outfile,
      logLevel: 'silent',
      ...options,
    }).catch(({ errors }) => errors.forEach(({ text }: { text: string }) => (reader.seen += `${text}\n`)));
  await bundle({ platform: 'browser' });
  await bundle({ platform: 'node', format: 'cjs' });
  await bundle({ platform: 'node' });
  const { stderr } = await execute(process.execPath, [outfile], { env: { REDIS_URL: redis.url } }).catch((e) => e);
  reader.seen += stderr;
});

test('every heading that has a block is reproduced', () => {
  const headings = new Set(blocks.map(({ heading }) => heading));
  expect([...covered, ...NOT_REPRODUCED].sort()).toEqual([...headings].sort());
});
