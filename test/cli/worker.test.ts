import { join } from 'node:path';
import { createProducer } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, useRedis } from '../support/redis.js';
import { commandOn, isAlive, LIBRARY, scratchFolder, TASKS } from './command.js';

const redis = useRedis();
const { drover, text, json, start, startWorker } = commandOn(redis);
/** Redis shows a task as running before its handler is called, so this goes by the worker's log. */
const startsOn = (worker: ReturnType<typeof start>, id: string) =>
  expect.poll(worker.records).toContainEqual(expect.objectContaining({ msg: 'task started', id }));

const versioned = (version: string) => `
  import { existsSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  import { defineTask } from '${LIBRARY}';
  export const version = defineTask({
    name: 'version',
    async run(gate) {
      while (gate && !existsSync(gate)) await sleep(20);
      return '${version}';
    },
  });`;

test('it takes flags over variables over config, logs JSON, serves metrics, and SIGTERM lets a running task finish', async () => {
  const folder = scratchFolder();
  const port = await freePort();
  const worker = await startWorker([TASKS, '--metrics-port', `${port}`, '--metrics-host', '127.0.0.1'], {
    DROVER_METRICS_PORT: '1',
    DROVER_CONCURRENCY: '7',
    DROVER_NAME: '',
  });
  await expect.poll(() => json('node', 'list')).toMatchObject([{ name: 'from-config', concurrency: 7 }]);
  expect(await text('enqueue', 'sum', '{"x":1,"y":2}', '--wait')).toBe('3');
  expect(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).toContain('task="sum"');

  const id = await text('enqueue', 'await-file', JSON.stringify(join(folder.path, 'go')));
  await startsOn(worker, id);
  const exited = worker.kill('SIGTERM');
  await worker.printed('"stopping"');
  folder.write('go', '');
  expect(await exited).toBe(0);
  expect(await text('task', 'result', id)).toBe('"found"');
  expect(worker.records().map(({ msg }) => msg)).toEqual(
    expect.arrayContaining(['set up', 'task started', 'torn down']),
  );
  expect(worker.records()).toHaveLength(worker.stdout.trimEnd().split('\n').length);
});

test.each([
  ['tasks.js', []],
  ['tasks.ts', ['--processes', '1']],
])(
  'SIGHUP reloads %s %j without dropping a task, and a broken module leaves the old one serving',
  async (name, flags) => {
    const folder = scratchFolder();
    const worker = await startWorker([folder.write(name, versioned('first')), ...flags]);
    const running = await text('enqueue', 'version', JSON.stringify(join(folder.path, 'go')));
    await startsOn(worker, running);

    folder.write(name, versioned('second'));
    worker.child.kill('SIGHUP');
    await expect.poll(() => worker.stdout).toContain('worker reloaded');
    expect(await text('enqueue', 'version', 'null', '--wait')).toBe('"second"');
    folder.write('go', '');
    expect(await text('task', 'result', running)).toBe('"first"');

    folder.write(name, 'export const = ;');
    worker.child.kill('SIGHUP');
    await worker.printed('could not reload the module');
    expect(await text('enqueue', 'version', 'null', '--wait')).toBe('"second"');
  },
);

test("in a CommonJS project, a handler's stack names its file and line", async () => {
  const folder = scratchFolder();
  folder.write('package.json', '{}');
  const source = `import { defineTask } from '${LIBRARY}';
    export const fail = defineTask({ name: 'fail', attempts: 1, run: () => { throw new Error('no'); } });`;
  await startWorker([folder.write('tasks.ts', source)]);
  const id = await text('enqueue', 'fail', 'null');
  await expect.poll(() => text('task', 'show', id)).toMatch(/Error: no\n +at .*\/tasks\.ts:2:/);
});

test('--processes runs handlers and setup in children, which end with the worker', async () => {
  const worker = await startWorker([TASKS, '--processes', '2', '--strategy', 'round-robin', '--name', 'from-flag'], {
    DROVER_QUEUES: 'default:3',
  });
  await expect
    .poll(() => json('node', 'list'))
    .toMatchObject([{ name: 'from-flag', concurrency: 2, queues: ['default'] }]);
  const pids = [];
  for (let run = 0; run < 2; run++) pids.push(Number(await text('enqueue', 'pid', 'null', '--wait')));
  expect(new Set([...pids, worker.child.pid]).size).toBe(3);
  expect(worker.records()).not.toContainEqual({ msg: 'set up', pid: worker.child.pid });
  expect(await worker.kill('SIGTERM')).toBe(0);
  expect(pids.filter(isAlive)).toEqual([]);
});

test.each([
  ['prefetches quick tasks by default', [], true],
  ['prefetches nothing with --no-prefetch', ['--no-prefetch'], false],
])('it %s', async (_, flags, prefetches) => {
  const producer = createProducer({ ...redis.options, timeout: '30s' });
  onTestFinished(() => producer.close());
  const ids = await producer.enqueueMany('pid', Array(500).keys(), { queue: 'default' });
  const port = await freePort();
  await startWorker([TASKS, '--metrics-port', `${port}`, '--metrics-host', '127.0.0.1', ...flags]);
  await producer.result(ids.at(-1)!);
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  expect(/^drover_tasks_prefetched_total\S* [1-9]/m.test(metrics)).toBe(prefetches);
});

test('--check validates a module without Redis or its setup', async () => {
  const check = start(['worker', TASKS, '--check'], { REDIS_URL: '', NODE_ENV: 'production' });
  expect(await check.exited).toBe(0);
  expect(check.stdout).toMatch(/sum +math[^]*is valid: 7 tasks, 0 schedules/);
  expect(check.stdout).not.toContain('set up');
  expect(await redis.keys()).toEqual([]);
});

test.each([
  ['export const = ;', [], /could not be loaded/],
  ['export const nothing = 1;', [], /exports no task that has a handler/],
  [`${versioned('1')} export const config = { concurency: 2 };`, [], /Unknown option "concurency"/],
  [versioned('1'), ['--processes', '2', '--strategy', 'fastest'], /strategy.*round-robin/],
  [versioned('1'), ['--strategy', 'random'], /Pass --processes too/],
])('--check refuses a bad module or option (%#)', async (source, flags, message) => {
  const outcome = await drover('worker', scratchFolder().write('tasks.ts', source), '--check', ...flags);
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test('a worker that is still waiting for Redis stops when asked, and logs no password', async () => {
  const worker = start(['worker', TASKS], { REDIS_URL: `redis://:hunter2@127.0.0.1:${await freePort()}` });
  await worker.printed('cannot reach');
  expect(await worker.kill('SIGTERM')).toBe(0);
  expect(worker.stdout + worker.stderr).not.toContain('hunter2');
});

test('drover scheduler makes the runs of a series with no worker about', async () => {
  const scheduler = start(['scheduler']);
  await text(
    'enqueue',
    'tick',
    '--queue',
    'ticks',
    '--every',
    '100ms',
    '--limit',
    '3',
    '--overlap',
    'allow',
    '--catch-up',
    '3',
  );
  await expect.poll(() => drover('task', 'count', '--state', 'waiting').then(({ stdout }) => stdout)).toBe('3\n');
  expect(await scheduler.kill('SIGTERM')).toBe(0);
});

test('drover server honours a token from the command line until it is revoked', async () => {
  const token = await text('token', 'create', 'ops', '--role', 'viewer');
  const server = start(['server', '--port', '0']);
  await server.printed('server listening');
  const { url } = server.records().find(({ msg }) => msg === 'server listening');
  const status = async () =>
    (await fetch(`${url}/api/v1/queues`, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await status()).toBe(200);
  expect(await text('token', 'list')).toMatch(/ops +viewer/);
  await text('token', 'revoke', 'ops');
  await expect.poll(status).toBe(401);
  expect(await server.kill('SIGTERM')).toBe(0);
});
