import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { createSingleton, defineTask } from 'drovermq';
import { expect, onTestFinished, test } from 'vitest';
import { createProgram } from '../../packages/cli/src/program.js';
import { openFleet } from '../admin/fleet.js';
import { useRedis } from '../support/redis.js';
import { commandOn, scratchFolder } from './command.js';

const redis = useRedis();
const { drover, text, json, start, serveTasks } = commandOn(redis);
const count = (...filters: string[]) => text('task', 'count', ...filters).then(Number);

test('a queue is created, limited, paused, drained and deleted', async () => {
  await text('queue', 'create', 'mail', '--concurrency', '3', '--rate-limit', '100/s');
  expect(await drover('queue', 'create', 'mail')).toMatchObject({ code: 4 });
  expect(await text('queue', 'list')).toMatch(/mail .* 3\* +100\/1s\*/);
  const changed = await json('queue', 'set', 'mail', '--concurrency', 'clear', '--keep-failed', '500,2d');
  expect(changed).toMatchObject({
    rateLimit: { max: 100, per: 1000 },
    keep: { failed: { count: 500, age: 172_800_000 } },
  });
  expect(changed.concurrency).toBeUndefined();

  await text('queue', 'pause', 'mail');
  expect(await text('queue', 'show', 'mail')).toMatch(/Paused +yes/);
  await text('queue', 'resume', 'mail');
  await text('enqueue', 'send', '1', '-q', 'mail');
  expect(await json('queues', 'list')).toMatchObject([{ name: 'mail', paused: false, counts: { waiting: 1 } }]);
  expect(await text('status')).toMatch(/warning: mail: /);
  expect(await drover('queue', 'delete', 'mail')).toMatchObject({ code: 4 });
  expect(await text('queue', 'drain', 'mail')).toBe('Deleted 1 task from mail.');
  await text('queue', 'delete', 'mail');
  expect(await drover('queue', 'show', 'mail')).toMatchObject({ code: 3 });
});

test('tasks are searched, paged and changed, one or all that match', async () => {
  const rows = Array.from({ length: 30 }, (_, n) => JSON.stringify({ n, user: { tier: n % 3 ? 'free' : 'paid' } }));
  const file = scratchFolder().write('rows.jsonl', rows.join('\n'));
  const [first = ''] = (await text('enqueue', 'send', '-q', 'mail', '-f', file, '--in', '1h', '--ids')).split('\n');
  const paid = ['--input', 'user.tier=paid'];

  const page = await json('task', 'list', ...paid, '--limit', '6');
  const rest = await json('task', 'list', ...paid, '--cursor', page.cursor);
  expect([page.items.length, rest.items.length, rest.cursor]).toEqual([6, 4, undefined]);
  expect([await count('--since', '1h'), await count('--until', '1h')]).toEqual([30, 0]);

  await text('task', 'run', first);
  expect(await count('--state', 'waiting')).toBe(1);
  expect(await text('task', 'cancel', ...paid, '--dry-run')).toBe('A dry run: it would cancel 10 tasks.');
  expect(await count('--state', 'cancelled')).toBe(0);
  expect(await json('task', 'cancel', ...paid)).toEqual({ matched: 10, changed: 10 });
  expect(await drover('task', 'cancel', first)).toMatchObject({ code: 4 });
  await text('task', 'retry', first);
  expect(await text('task', 'delete', '--state', 'cancelled')).toBe('Deleted 9 tasks.');

  for (const careless of [[], ['--queue', ''], [first, '--dry-run']]) {
    expect(await drover('task', 'delete', ...careless)).toMatchObject({ code: 2 });
  }
  expect(await count()).toBe(21);
});

test('failures, nodes, keys and workflows of a live worker', async () => {
  await serveTasks();
  const coloured = JSON.stringify('\x1b[31mred\x9b');
  await drover('enqueue', 'fail', coloured, '--wait');
  const { groups } = await json('task', 'failures');
  const shown = [
    await text('task', 'show', groups[0].taskIds[0]),
    await text('task', 'list', '--failure', groups[0].id),
    await text('task', 'failures'),
    await text('task', 'show', groups[0].taskIds[0], '--json'),
  ];
  for (const output of shown) expect(output).toContain('\\u001b[31mred\\u009b');
  expect(shown.join('')).not.toMatch(/[^\P{Cc}\n]/u);
  expect(shown[0]).toMatch(/State +failed[^]*Logs\n +\S+Z  attempt 1  about to fail/);

  await text('node', 'set', 'from-config', '--concurrency', '9');
  await expect.poll(() => text('node', 'list')).toMatch(/from-config .* live .* 9\*/);
  await text('node', 'set', 'from-config', '--concurrency', 'clear');
  await expect.poll(() => json('node', 'show', 'from-config')).toMatchObject([{ concurrency: 2, pid: process.pid }]);

  const key = ['tenants', 'per-tenant', 'acme'];
  await text('key', 'pause', ...key);
  const held = await text('enqueue', 'per-tenant', '{"tenant":"acme"}');
  await expect.poll(() => text('key', 'list', 'tenants')).toMatch(/per-tenant +acme +1 +0 +yes/);
  expect(await json('key', 'set', ...key, '--concurrency', '4')).toMatchObject({ concurrency: 4 });
  await text('key', 'resume', ...key);
  expect(await text('task', 'result', held)).toBe('"acme"');

  expect(await text('workflow', 'show', 'approval')).toMatch(/\n +ask \(step\)\n +approved/);
  const run = await text('enqueue', 'approval', 'null');
  await text('task', 'signal', run, 'approved', '"yes"');
  await text('task', 'result', run);
  expect(await text('task', 'show', run)).toMatch(/Trace[^]*ask +step +completed/);
});

test('a schedule is paused, run and removed by its name', async () => {
  await text('enqueue', 'report', '7', '-q', 'reports', '--every', '1h', '--name', 'hourly');
  await text('schedule', 'pause', 'hourly');
  expect(await text('schedule', 'list')).toMatch(/hourly +report +reports +every 1h +paused/);
  await text('schedule', 'resume', 'hourly', '--queue', 'reports');
  expect(await text('schedule', 'show', 'hourly')).toMatch(/Paused +no/);
  expect(await json('task', 'show', await text('schedule', 'run', 'hourly'))).toMatchObject({
    task: 'report',
    input: 7,
  });
  await text('schedule', 'remove', 'hourly');
  expect(await drover('schedule', 'show', 'hourly')).toMatchObject({ code: 3 });
});

test('a singleton is listed, paused, run and removed', async () => {
  let runs = 0;
  const singleton = createSingleton({ ...redis.options, name: 'sweep', interval: '1h', ping: '50ms' }, async () => {
    runs++;
  });
  onTestFinished(() => singleton.stop());
  await singleton.start();
  await expect.poll(() => text('singleton', 'list')).toMatch(/sweep +resting/);
  await text('singleton', 'pause', 'sweep');
  expect(await json('singleton', 'list')).toMatchObject([{ paused: true }]);
  await text('singleton', 'resume', 'sweep');
  await text('singleton', 'run', 'sweep');
  await expect.poll(() => runs).toBe(2);
  await singleton.stop();
  await text('singleton', 'run', 'sweep');
  expect(await text('singleton', 'list')).toContain('asked for');
  expect(await text('singleton', 'pause', 'sweep')).toContain('The run that was asked for is withdrawn.');
  await text('singleton', 'remove', 'sweep');
  expect(await json('singleton', 'list')).toEqual([]);
});

test('a retry that changes nothing says why, and a queue that is served says that it will return', async () => {
  const { producer, admin, work } = openFleet(redis.options);
  const send = defineTask({ name: 'send', queue: 'mail', run() {} });
  await work({ name: 'host-a', tasks: [send] });
  await admin.queues.pause('mail');
  const unique = { key: 'once' };
  await producer.dequeue(await producer.enqueue(send, undefined, { unique }));
  await producer.enqueue(send, undefined, { unique });
  expect(await text('task', 'retry', '--all')).toMatch(/^Retried 0 tasks\. 1 task was left: .* its unique key\.$/);
  expect(await text('task', 'retry', '--state', 'waiting')).toContain('No failed, cancelled, or expired task matches.');
  expect(await text('queue', 'delete', 'mail', '--force')).toMatch(/It will return, .* host-a still serves it/);
});

test('a blob comes back byte for byte', async () => {
  const folder = scratchFolder();
  const content = Buffer.from(Array.from({ length: 700_000 }, (_, index) => index % 251));
  const id = await text('blob', 'put', folder.write('report.bin', content), '-m', 'month=may');
  await text('blob', 'put', folder.write('other', 'june'), '--filename', 'report.bin', '-m', 'month=june');
  await text('blob', 'get', 'report.bin', '-m', 'month=may', '--output', join(folder.path, 'copy'));
  expect(readFileSync(join(folder.path, 'copy')).equals(content)).toBe(true);
  expect(await text('blob', 'get', 'report.bin')).toBe('june');
  symlinkSync('copy', join(folder.path, 'link'));
  await text('blob', 'get', 'report.bin', '--output', join(folder.path, 'link'));
  expect(readFileSync(join(folder.path, 'copy'), 'utf8')).toBe('june');
  expect(await text('blob', 'show', id)).toMatch(/Size +683.6 KiB/);
  await text('blob', 'delete', id);
  expect(await drover('blob', 'delete', id)).toMatchObject({ code: 3 });
  expect((await text('blob', 'list')).split('\n')).toHaveLength(2);
});

test('doctor says what to do about a Redis that evicts', async () => {
  expect(await text('doctor')).toMatch(/ok +version/);
  expect(await drover('doctor', '--strict')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/warning +persistence/),
  });
  await redis.client.config('SET', 'maxmemory-policy', 'allkeys-lru', 'maxmemory', '1gb');
  onTestFinished(async () => {
    await redis.client.config('SET', 'maxmemory-policy', 'noeviction', 'maxmemory', '0');
  });
  expect(await drover('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/problem +eviction.*\n.*noeviction/),
  });
});

test('status --watch follows changes until it is interrupted', async () => {
  const watcher = start(['status', '--interval', '100ms', '--json']);
  await watcher.printed('"queues":[]');
  await text('enqueue', 'send', '1', '-q', 'mail');
  await expect.poll(() => watcher.records().at(-1).queues[0]?.counts.waiting).toBe(1);
  expect(await watcher.kill('SIGINT')).toBe(0);
});

test("every flag in a command's examples is one that it has", async () => {
  const leaves = (command: ReturnType<typeof createProgram>, path: string[]): string[][] =>
    command.commands.length === 0
      ? [path]
      : command.commands.flatMap((child) => leaves(child, [...path, child.name()]));
  for (const path of leaves(createProgram(), [])) {
    const [options = '', examples = ''] = (await text(...path, '--help')).split('\nExamples:\n');
    expect(examples).toContain(`drover ${path.join(' ')}`);
    const own = examples.split('\n').filter((line) => line.includes(`drover ${path.join(' ')}`));
    for (const [name] of own.join(' ').matchAll(/--[a-z-]+/g)) expect(options).toContain(name);
  }
});
