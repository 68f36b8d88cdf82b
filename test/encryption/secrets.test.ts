import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { silentLogger, toCipher } from '@drover/core';
import { command, createAdmin, createPool, createProducer, defineBatchTask, defineQueue } from 'drovermq';
import { defineSchedule, defineTask, defineWorkflow, type AdminOptions } from 'drovermq';
import { startTestFleet } from 'drovermq/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';
import { commandOn, scratchFolder, LIBRARY } from '../cli/command.js';
import { approval, environment } from './fixtures/pooled.js';

const fleet = useFleet(['--rdbcompression', 'no']);
const { redis } = fleet;
const [OLD, NEW] = [randomBytes(32).toString('base64'), randomBytes(32).toString('base64')];
const [OLD_PRINT, NEW_PRINT] = toCipher({ secrets: [OLD, NEW] }).fingerprints;
const using = (...secrets: string[]) => ({ encryption: { secrets } });
const reading = (...secrets: string[]) => ({ encryption: { secrets, encrypt: false } });
const NO_SECRET = { code: 'NO_SECRET' };
const POOLED = new URL('fixtures/pooled.ts', import.meta.url);
const echo = defineTask({ name: 'echo', attempts: 1, run: (input: unknown) => input });

function openAdmin(options: AdminOptions = {}) {
  const admin = createAdmin({ ...redis.options, ...options });
  onTestFinished(() => admin.close());
  return admin;
}

const fieldOf = (id: string, field: string) => redis.client.hget(`${redis.namespace}:{default}:${id}`, field);
const isPutBack = (id: string, times = 1) =>
  expect.poll(async () => Number(await fieldOf(id, 'd.bounces'))).toBeGreaterThanOrEqual(times);

/** Gives all that Redis has been sent since the call. */
async function eavesdrop() {
  const [monitor, heard] = [await redis.client.monitor(), [] as string[]];
  monitor.on('monitor', (_: string, args: string[]) => heard.push(args.join(' ')));
  onTestFinished(() => monitor.disconnect());
  return async () => {
    const end = await redis.client.echo(randomBytes(8).toString('hex'));
    await expect.poll(() => heard.some((line) => line.includes(end))).toBe(true);
    return heard.join('\n');
  };
}

describe('a writer without a secret', () => {
  const wide = defineTask({ name: 'wide', queue: defineQueue({ name: 'wide', shards: 3 }) });
  const WRITES = Object.entries<(admin: ReturnType<typeof createAdmin>, run: string, data: string) => Promise<unknown>>(
    {
      enqueue: ({ producer }, _, data) => producer.enqueue(echo, data),
      enqueueIn: ({ producer }, _, data) => producer.enqueueIn('1h', echo, data),
      enqueueMany: ({ producer }, _, data) => producer.enqueueMany(wide, Array(2000).fill(data)),
      fanOut: ({ producer }, _, data) => producer.fanOut(echo, [data]),
      enqueueEvery: ({ producer }, _, data) => producer.enqueueEvery('1h', echo, data),
      signal: ({ producer }, run, data) => producer.signal(run, 'go', data),
      blob: ({ blobs }, _, data) => blobs.put(data),
      prepare: async ({ producer }, _, data) => producer.enqueuePrepared([(await producer.prepare(echo, data)).record]),
      'enqueue to a new queue': ({ producer }, _, data) => producer.enqueue('any', data, { queue: data.slice(0, 3) }),
    },
  );

  test.each(WRITES)('is refused its %s at once, and then sends no data', async (_, write) => {
    const running = openAdmin();
    const run = await running.producer.enqueue(approval);
    await write(running, run, 'before');
    await fleet.producer(using(OLD)).enqueue('other', 1, { queue: 'other' });
    await expect(write(running, run, 'first-leak')).rejects.toMatchObject(NO_SECRET);

    const sent = await eavesdrop();
    await expect(write(running, run, 'second-leak')).rejects.toMatchObject(NO_SECRET);
    await expect(write(openAdmin(), run, 'new-leak')).rejects.toMatchObject(NO_SECRET);
    expect(await sent()).not.toMatch(/(second|new)-leak/);
    const stored = await Promise.all((await redis.keys()).map((key) => redis.client.dumpBuffer(key)));
    expect(Buffer.concat(stored).includes('first-leak')).toBe(false);
  });

  test('can read, cancel, pause and retry, and writes again once encryption is turned off', async () => {
    const [admin, reader] = [openAdmin(), openAdmin(using(OLD))];
    const plain = await admin.producer.enqueue(echo, 1);
    await Promise.all([reader.producer.get(plain), reader.tasks.list(), fleet.producer(reading(OLD)).enqueue(echo, 2)]);
    expect(await admin.encryption.status()).toMatchObject({ encrypted: false });

    const worker = await fleet.worker({
      name: 'sealer',
      tasks: [approval],
      queues: ['default'],
      concurrency: 0,
      ...using(OLD),
    });
    await expect(admin.producer.enqueue(echo, 3)).rejects.toMatchObject(NO_SECRET);
    await expect(admin.producer.prepare(echo, 3)).rejects.toMatchObject(NO_SECRET);
    await fleet.producer(reading(OLD)).enqueue(echo, 4);
    const sealed = await reader.producer.enqueue(echo, 5);
    await admin.queues.pause('default');
    expect(await admin.producer.dequeue(sealed)).toBe('cancelled');
    await admin.tasks.retry(sealed);
    expect(await admin.tasks.count({ state: 'waiting' })).toBe(4);

    await expect(admin.encryption.disable()).rejects.toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('sealer'),
    });
    await worker.stop();
    await openAdmin().encryption.disable();
    await admin.producer.enqueue(echo, 6);
    expect(await admin.encryption.status()).toMatchObject({ encrypted: false, secrets: [{ inUse: true }] });
  });
});

test('a schedule that is declared once encryption is off no longer needs the secret', async () => {
  const code = { tasks: [echo], schedules: [defineSchedule({ name: 'tick', every: '1h', task: echo, input: 'a' })] };
  const admin = openAdmin();
  await (await fleet.worker({ ...code, ...using(OLD) })).stop();
  await (await fleet.worker({ ...code, ...reading(OLD) })).stop();
  expect((await admin.encryption.status()).secrets).toMatchObject([{ stored: [{ kind: 'schedule' }] }]);
  await admin.encryption.disable();
  await fleet.worker(code);
  expect((await admin.encryption.status()).secrets).toEqual([]);
});

describe('a worker that lacks a secret', () => {
  test.each([
    ['input', 'hush', undefined],
    ['meta', undefined, { hush: 1 }],
  ])('leaves a task whose %s it cannot open, and the warnings say so', async (_, input, meta) => {
    const lacking = await fleet.worker({ name: 'behind', tasks: [echo], ...using(OLD) });
    const [started, admin, producer] = [lacking.seen('task:started'), openAdmin(), fleet.producer(using(NEW, OLD))];
    const id = await producer.enqueue(echo, input, { meta });
    await isPutBack(id, 2);
    const warning = {
      type: 'no-secret',
      tasks: ['echo'],
      fingerprints: [NEW_PRINT],
      message: expect.stringContaining(NEW_PRINT!),
    };
    await expect.poll(async () => (await admin.queues.get('default'))?.warnings).toEqual([warning]);
    await expect
      .poll(() => admin.doctor())
      .toContainEqual(expect.objectContaining({ check: 'queues', message: expect.stringContaining(NEW_PRINT!) }));

    await fleet.worker({ tasks: [echo], ...using(NEW, OLD) });
    expect(await producer.result(id)).toBe(input);
    expect(await producer.get(id)).toMatchObject({ attempts: 1, history: [] });
    expect(started).toEqual([]);
    const behind = {
      check: 'encryption',
      status: 'warning',
      message: expect.stringMatching(`lack the secret ${NEW_PRINT}.*behind`),
    };
    expect(await admin.doctor()).toContainEqual(expect.objectContaining(behind));
  });

  test('does not rouse such a task, though it takes others of its name', async () => {
    const producer = fleet.producer(using(NEW, OLD));
    const lacking = await fleet.worker({ tasks: [echo], ...using(OLD) });
    const id = await producer.enqueue(echo, 1);
    await isPutBack(id);
    await lacking.stop();
    const [due, key] = [Date.now() + 3_600_000, `${redis.namespace}:own:{default}:unserved`];
    await redis.client.zadd(key, due, id);
    await redis.client.zadd(`${redis.namespace}:{default}:delayed`, due * 4096, id);

    await fleet.worker({ tasks: [echo], ...using(OLD) });
    await producer.result(await fleet.producer(using(OLD)).enqueue(echo, 2));
    expect(await redis.client.zscore(key, id)).toBe(String(due));
    await fleet.worker({ tasks: [echo], ...using(NEW, OLD) });
    expect(await producer.result(id)).toBe(1);
  });

  test('runs the rest of a batch', async () => {
    const sum = defineBatchTask({
      name: 'sum',
      size: 3,
      wait: 20,
      attempts: 1,
      run: (items) => items.map(() => 'done'),
    });
    const [older, newer] = [fleet.producer(using(OLD)), fleet.producer(using(NEW, OLD))];
    const ids = [await older.enqueue(sum, 1), await newer.enqueue(sum, 2), await older.enqueue(sum, 3)];
    await fleet.worker({ tasks: [sum], ...using(OLD) });
    await Promise.all([newer.result(ids[0]!), newer.result(ids[2]!), isPutBack(ids[1]!)]);
    await fleet.worker({ tasks: [sum], ...using(NEW, OLD) });
    expect(await newer.result(ids[1]!)).toBe('done');
  });

  test.each(['with its key', 'with a key of no group', 'without a key'])(
    'keeps an ordered key in order, for a task %s',
    async (how) => {
      const order: number[] = [];
      const entry = defineTask({
        name: 'entry',
        key: { of: () => 'acme', ordered: true },
        run: (n: number) => void order.push(n),
      });
      const [older, newer] = [fleet.producer(using(OLD)), fleet.producer(using(NEW, OLD))];
      const send = (producer: typeof older, n: number) =>
        how === 'with its key'
          ? producer.enqueue(entry, n)
          : producer.enqueue('entry', n, { queue: 'default', key: how === 'without a key' ? undefined : 'acme' });
      const ids = [await send(older, 1), await send(newer, 2), await send(older, 3)];
      await fleet.worker({ tasks: [entry], lease: '1s', ...using(OLD) });
      await isPutBack(ids[1]!, 3);
      expect(order).toEqual([1]);
      await fleet.worker({ tasks: [entry], ...using(NEW, OLD) });
      await newer.result(ids[2]!);
      expect(order).toEqual([1, 2, 3]);
    },
  );

  test('does not start a task whose checkpoint it cannot open', async () => {
    const resumable = defineTask({
      name: 'resumable',
      attempts: 2,
      backoff: '1h',
      run: async (_, ctx) =>
        (await ctx.checkpoint.get()) ?? ctx.checkpoint.set('half').then(() => Promise.reject(new Error('Boom'))),
    });
    const [admin, first] = [openAdmin(using(OLD, NEW)), await fleet.worker({ tasks: [resumable], ...using(NEW, OLD) })];
    const id = await admin.producer.enqueue(resumable, 1);
    await reaches(admin.producer, id, 'retrying');
    await first.stop();
    const started = (await fleet.worker({ tasks: [resumable], ...using(OLD) })).seen('task:started');
    await admin.tasks.runNow(id);
    await isPutBack(id);
    await fleet.worker({ tasks: [resumable], ...using(NEW, OLD) });
    expect(await admin.producer.result(id)).toBe('half');
    expect(started).toEqual([]);
  });

  const nodes = defineWorkflow({
    name: 'approval',
    steps: (w) => [w.step('reserve', () => {}, { undo: (ctx) => ctx.log('undone') }), w.waitFor('go')],
  });
  const CODE = {
    function: () => ({ tasks: [approval] }),
    nodes: () => ({ tasks: [nodes] }),
    pool: () => ({ pools: [createPool({ name: 'pool', module: POOLED, size: 1 })] }),
  };

  test.each([
    ['journal', 'function'],
    ['journal', 'nodes'],
    ['inbox', 'function'],
    ['inbox', 'nodes'],
    ['inbox', 'pool'],
  ] as const)('leaves a run whose %s it cannot open, and undoes nothing (%s)', async (part, form) => {
    const [older, newer] = [fleet.producer(using(OLD, NEW)), fleet.producer(using(NEW, OLD))];
    const inProcess = CODE[form === 'pool' ? 'function' : form];
    const first = await fleet.worker({ ...inProcess(), ...(part === 'journal' ? using(NEW, OLD) : using(OLD)) });
    const id = await older.enqueue('approval', 1, { queue: 'default' });
    await reaches(older, id, 'suspended');
    await first.stop();

    const started = (await fleet.worker({ ...CODE[form](), ...using(OLD) })).seen('task:started');
    await (part === 'inbox' ? newer : older).signal(id, 'go', 'yes');
    await isPutBack(id, 2);
    expect(started).toHaveLength(1);
    await expect
      .poll(async () => (await openAdmin().queues.get('default'))?.warnings)
      .toMatchObject([{ fingerprints: [NEW_PRINT] }]);
    await fleet.worker({ ...inProcess(), ...using(NEW, OLD) });
    await newer.result(id);
    expect(await newer.get(id)).toMatchObject({ history: [], logs: [] });
  });

  test('cannot undo a cancelled run, which an operator may delete once no worker could', async () => {
    const [admin, first] = [openAdmin(using(OLD)), await fleet.worker({ tasks: [approval], ...using(OLD) })];
    const id = await admin.producer.enqueue(approval, 1);
    await reaches(admin.producer, id, 'suspended');
    await first.stop();
    const elsewhere = await fleet.worker({ tasks: [echo], ...using(OLD), concurrency: 0 });
    const lacking = await fleet.worker({ tasks: [approval], ...using(NEW) });
    await admin.tasks.cancel(id);
    await isPutBack(id);
    await lacking.stop();

    await expect(admin.tasks.delete(id)).rejects.toThrow('has begun');
    await elsewhere.stop();
    await admin.queues.drain('default');
    expect(await admin.tasks.get(id)).toMatchObject({ state: 'waiting' });
    await admin.tasks.delete(id);
    expect(await admin.tasks.count({ state: 'waiting' })).toBe(0);
  });

  test.each(['task', 'step'])('uses no attempt of a %s that meets a blob which it cannot open', async (where) => {
    const blob = await openAdmin(using(NEW)).blobs.put('content');
    const task =
      where === 'task'
        ? defineTask({ name: 'read', attempts: 1, run: (_, ctx) => ctx.blobs.text(blob) })
        : defineWorkflow({
            name: 'read',
            run: (_, flow) => flow.step('read', (ctx) => ctx.blobs.text(blob), { attempts: 1 }),
          });
    const producer = fleet.producer(using(OLD, NEW));
    await fleet.worker({ tasks: [task], ...using(OLD) });
    const id = await producer.enqueue('read', 1, { queue: 'default' });
    await isPutBack(id);
    await fleet.worker({ tasks: [task], ...using(OLD, NEW) });
    expect(await producer.result(id)).toBe('content');
  });

  test('with none at all, starts, says why it idles, and runs no plain task either', async () => {
    const [admin, warn] = [openAdmin(), vi.fn()];
    const running = await fleet.worker({ tasks: [echo] });
    await fleet.producer(using(OLD)).enqueue('other', 1, { queue: 'other' });
    const id = await fleet.producer(reading(OLD)).enqueue(echo, 'plain');
    const schedules = [defineSchedule({ name: 'tick', every: '1h', task: echo, input: 'plain' })];
    const late = await fleet.worker({ name: 'late', tasks: [echo], schedules, logger: { ...silentLogger, warn } });
    expect(warn).toHaveBeenCalledWith({}, expect.stringContaining('has no secret'));
    await expect
      .poll(async () => (await admin.queues.get('default'))?.warnings)
      .toMatchObject([{ type: 'no-secret', fingerprints: [] }]);
    expect(await admin.doctor()).toContainEqual(
      expect.objectContaining({ check: 'encryption', message: expect.stringMatching(/no secret.*late/) }),
    );
    await running.stop();
    expect(await fieldOf(id, 'ats')).toBeNull();
    expect((await admin.schedules.list()).items).toEqual([]);

    const completed = late.seen('task:completed');
    await admin.encryption.disable();
    await expect.poll(() => completed).toContainEqual(expect.objectContaining({ id }));
  });
});

test('a running fleet turns encryption on and rotates, and no task fails or is lost', async () => {
  const queue = defineQueue({ name: 'default', shards: 2 });
  const seen: number[] = [];
  const double = defineTask({ name: 'double', queue, attempts: 1, run: (n: number) => 2 * n });
  const entry = defineTask({
    name: 'entry',
    queue,
    attempts: 1,
    key: { of: () => 'acme', ordered: true },
    run: (n: number) => (seen.push(n), 2 * n),
  });
  const flow = defineWorkflow({
    name: 'flow',
    queue,
    run: async (n: number, f) => f.sleep('rest', 30).then(() => f.call('double', double, n)),
  });
  const tasks = [double, entry, flow];
  const workers = [await fleet.worker({ tasks }), await fleet.worker({ tasks })];
  const [ids, ordered] = [[] as string[], [] as number[]];
  let [producer, isOver] = [fleet.producer(), false];
  const traffic = (async () => {
    for (let n = 0; !isOver; n++) {
      if (n % 3 === 1) ordered.push(n);
      ids.push(await producer.enqueue(tasks[n % 3] as typeof double, n));
      await new Promise((resolve) => setTimeout(resolve, 3));
    }
  })();
  const moreTraffic = (count = ids.length + 6) => expect.poll(() => ids.length).toBeGreaterThan(count);

  for (const settings of [reading(OLD), using(OLD), using(OLD, NEW), using(NEW, OLD)]) {
    for (const [index, worker] of workers.entries()) {
      workers[index] = await fleet.worker({ tasks, ...settings });
      await Promise.all([worker.stop(), moreTraffic()]);
      producer = fleet.producer(settings);
    }
  }
  isOver = true;
  await traffic;
  expect(await Promise.all(ids.map((id) => producer.result(id)))).toEqual(ids.map((_, n) => 2 * n));
  expect(seen).toEqual(ordered);
  expect((await openAdmin().queues.get('default'))?.totals.failed).toBe(0);
});

test('the status says what still needs a secret, until nothing does', async () => {
  const adopted = defineQueue({ name: 'old', bullmq: { prefix: `bull-${redis.namespace}`, name: 'old' } });
  const chatty = defineTask({
    name: 'chatty',
    run: (_, ctx) => Promise.all(Array.from({ length: 40 }, () => ctx.log('line'))).then(() => 1),
  });
  const [older, newer] = [openAdmin(using(OLD)), openAdmin(using(NEW, OLD))];
  const worker = await fleet.worker({ name: 'a', tasks: [chatty], ...using(OLD) });
  const finished = await older.producer.enqueue(chatty);
  await reaches(older.producer, finished, 'completed');
  const waiting = await older.producer.enqueue(defineTask({ name: 'any', queue: adopted }), undefined, {
    meta: { a: 1 },
  });
  await older.producer.enqueueMany('bulk', Array(700).fill('x'.repeat(3000)), { queue: 'bulk' });
  const schedule = await older.producer.enqueueEvery('1h', echo, 1, {
    name: 'hourly',
    startAt: new Date('2199-01-01'),
  });
  const blob = await older.blobs.put('content');

  expect(await newer.encryption.status()).toEqual({
    encrypted: true,
    plainNodes: [],
    secrets: [
      { fingerprint: NEW_PRINT, position: 1, inUse: false, stored: [], nodes: [] },
      {
        fingerprint: OLD_PRINT,
        position: 2,
        inUse: true,
        nodes: [{ id: worker.id, name: 'a', encrypts: true }],
        stored: [
          { kind: 'blob', count: expect.any(Number) },
          { kind: 'finished-task', queue: 'default', count: 1, example: finished },
          { kind: 'log', queue: 'default', count: 40, example: finished },
          { kind: 'schedule', queue: 'default', count: 1, example: schedule },
          { kind: 'task', queue: 'bulk', count: 700, example: expect.any(String) },
          { kind: 'task', queue: 'old', count: 1, example: waiting },
        ],
      },
    ],
  });
  expect((await openAdmin().encryption.status()).secrets).toMatchObject([
    { fingerprint: OLD_PRINT, position: undefined },
  ]);

  await worker.stop();
  await newer.producer.enqueueEvery('1h', echo, 1, { name: 'hourly', startAt: new Date('2199-01-01') });
  await Promise.all([
    newer.tasks.delete(finished),
    newer.tasks.delete(waiting),
    newer.queues.delete('bulk', { force: true }),
  ]);
  await newer.blobs.delete(blob);
  expect((await newer.encryption.status()).secrets).toMatchObject([{ inUse: true }, { inUse: false, stored: [] }]);
});

describe('a secret', () => {
  function withEnvironment(variables: Record<string, string>) {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
  }

  test("reaches neither Redis nor a remote pool's host, under any name", async () => {
    withEnvironment({ DROVER_ENCRYPTION_SECRETS: OLD, OWN_NAME: `{"keys":["${NEW}"]}`, HARMLESS: 'passed-on' });
    const directory = mkdtempSync(join(tmpdir(), 'drover-pushed-'));
    onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
    const sent = await eavesdrop();
    // env(1) passes its own environment on, too.
    const launcher = command(['env'], {
      node: process.execPath,
      env: { ...process.env } as Record<string, string>,
      directory,
    });
    const worker = await fleet.worker({
      pools: [createPool({ name: 'pool', module: POOLED, size: 1, launchers: [launcher] })],
      ...using(NEW, OLD),
    });
    const producer = fleet.producer(using(NEW, OLD));
    const { input, variables } = await producer.result(environment, await producer.enqueue(environment, 'hush'));
    expect([input, variables]).toEqual(['hush', expect.stringContaining('passed-on')]);
    const heard = variables + (await sent());
    expect([OLD, NEW].filter((secret) => heard.includes(secret))).toEqual([]);
    await worker.stop();

    const module = join(directory, 'tasks.mjs');
    writeFileSync(module, `export const config = { encryption: { secrets: ['${NEW}'] } };`);
    await expect(createPool({ name: 'pool', module, size: 1, launchers: [launcher] }).start()).rejects.toThrow(
      /holds an encryption secret/,
    );
    const tarball = join(directory, 'app.tgz');
    execFileSync('tar', ['czf', tarball, '-C', directory, 'tasks.mjs']);
    const launchers = [command(['env'], { push: { tarball }, module: 'tasks.mjs', directory })];
    await expect(createPool({ name: 'pool', module, size: 1, launchers }).start()).rejects.toThrow(
      /tarball holds an encryption secret/,
    );
  });

  test.each<[string, unknown]>([
    ['as the options', OLD],
    ['as the URL', { redis: OLD }],
    ['without its padding', { timeout: OLD.slice(0, -1) }],
    ['as a name', { namespace: OLD }],
    ['as the name of an option', { encryption: { [OLD]: true } }],
    ['as a number', { replicas: `${OLD},${NEW}` }],
    ['beside a wrong option', { ...using(OLD), timeout: using(OLD) }],
    ['as the encryption', { encryption: OLD }],
  ])('is not in the error when it is passed %s', (_, options) => {
    const shows = new RegExp([OLD, NEW].map((secret) => secret.slice(0, 12).replaceAll('+', '\\+')).join('|'));
    expect(() => createProducer(options as object)).toThrow(
      expect.objectContaining({ message: expect.not.stringMatching(shows) }),
    );
  });

  test("goes from the variable to the command, and from a module's config to the server of drover dev", async () => {
    const { drover, text, start } = commandOn(redis);
    const config = JSON.stringify({ encryption: { secrets: [OLD] } });
    const source = `import { defineTask } from '${LIBRARY}'; export const config = ${config};
      export const echo = defineTask({ name: 'echo', run: (input) => input });`;
    const dev = start(['dev', scratchFolder().write('tasks.ts', source), '--port', '0', '--no-watch']);
    await dev.printed('ready');
    const url = /http:\/\/127[\d.:]+/.exec(dev.stdout + dev.stderr)![0];
    const body = JSON.stringify({ task: 'echo', input: 'hush' });
    const enqueued = await fetch(`${url}/api/v1/tasks`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    expect(enqueued.status).toBe(201);
    expect(dev.stdout + dev.stderr).not.toContain(OLD);

    expect((await drover('enqueue', 'echo', '1')).stderr).toContain('has no secret');
    expect((await drover('encryption', 'disable')).stderr).toContain('Live nodes encrypt');
    withEnvironment({ DROVER_ENCRYPTION_SECRETS: `${NEW},${OLD}` });
    expect(await text('encryption', 'status')).toMatch(
      new RegExp(`${NEW_PRINT} +secret 1 +unused.*\n${OLD_PRINT} +secret 2 +in use`),
    );
    expect(await text('upgrade')).toContain('in format 2 already');
  });

  test('goes to every client of a test fleet', async () => {
    const kit = await startTestFleet({ ...redis.options, tasks: [echo], ...using(OLD) });
    onTestFinished(() => kit.stop());
    const id = await kit.producer.enqueue(echo, 'hush');
    expect(await kit.producer.result(id)).toBe('hush');
    expect(await fieldOf(id, 'data')).toContain(OLD_PRINT);
  });
});
