import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { hostname, tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { describeDetail, type AuditDetail } from '@drover/admin/api';
import { formatDuration, Packr } from '@drover/core';
import { Engine } from '@drover/engine';
import { toClientSettings } from '@drover/redis';
import {
  createAdmin,
  createSingleton,
  defineSharedLimit,
  defineTask,
  defineWorkflow,
  type Admin,
  type AuditQuery,
} from 'drovermq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { audited } from '../../packages/admin/src/audit/audited.js';
import { AuditLog } from '../../packages/admin/src/audit/log.js';
import { commandOn } from '../cli/command.js';
import { useFixture } from '../storage/stored-fleet.js';
import { useFleet } from '../support/fleet.js';
import { numbered, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';

const fleet = useFleet();
const { redis } = fleet;
const ME = `${userInfo().username}@${hostname()}`;

const entries = async (admin: Admin, query?: AuditQuery) => (await admin.audit.list({ limit: 1000, ...query })).items;
const lines = async (admin: Admin, query?: AuditQuery) =>
  (await entries(admin, query)).map(({ action, target }) => `${action} ${target}`).reverse();
const latest = async (admin: Admin) => (await entries(admin))[0]!;
const keyOf = (name: string) => `${redis.namespace}:fleet:{${redis.namespace}}:${name}`;

test('a change is recorded with its time, actor, target, before and after, and a refused one is not', async () => {
  const { admin } = openFleet(redis.options);
  await admin.queues.create({ name: 'mail', concurrency: 5 });
  const began = await admin.time();
  await admin.queues.update('mail', { concurrency: 2 });
  await expect(admin.queues.update('mail', { concurrency: -1 })).rejects.toThrow('concurrency');
  await expect(admin.queues.pause('post')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect(admin.queues.create('mail')).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(admin.keys.pause(undefined as never)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  await expect(admin.tasks.bulk('delete', { queue: 'post' })).rejects.toMatchObject({ code: 'NOT_FOUND' });

  expect(await lines(admin)).toEqual(['queues.create mail', 'queues.update mail']);
  const entry = await latest(admin);
  expect(entry).toMatchObject({ actor: ME, detail: { before: { concurrency: 5 }, after: { concurrency: 2 } } });
  expect(+entry.at).toBeGreaterThanOrEqual(+began);
  expect(+entry.at).toBeLessThanOrEqual(+(await admin.time()));

  await openFleet({ ...redis.options, actor: 'autoscaler' }).admin.queues.update('mail', { concurrency: null });
  expect(await latest(admin)).toMatchObject({ actor: 'autoscaler', detail: { after: { concurrency: null } } });
  expect(() => createAdmin({ actor: '' })).toThrow('actor');
});

test('each kind of thing is recorded, without data or secrets, and a key is hidden from a token without data', async () => {
  const { admin, producer, work, stateOf } = openFleet(redis.options);
  const keyed = defineTask({
    name: 'keyed',
    queue: 'mail',
    key: { of: () => 'acme' },
    sharedLimit: defineSharedLimit({ name: 'api', concurrency: 1 }),
    run() {},
  });
  const obey = obedientTask('mail');
  await work({ name: 'alpha', tasks: [keyed, obey] });
  const id = await producer.enqueue(obey, { fail: 'hush error', user: 'hush input' }, { meta: { a: 'hush meta' } });
  await expect.poll(() => stateOf(id)).toBe('failed');
  await producer.enqueueEvery('1d', obey, { user: 'hush schedule' }, { name: 'daily' });

  await admin.queues.pause('mail');
  await admin.tasks.retry(id);
  await admin.tasks.cancel(id);
  expect(await admin.tasks.cancel(id)).toBe('finished');
  await admin.tasks.bulk('delete', { queue: 'mail', input: { user: 'hush input' } }, { dryRun: true });
  await admin.tasks.bulk('delete', { queue: 'mail', input: { user: 'hush input' } });
  await admin.tasks.bulk('delete', { meta: { hush: 'hush' }, error: 'hush', pastError: 'hush', key: 'hush' });
  await admin.keys.update({ queue: 'mail', group: 'keyed', key: 'acme' }, { concurrency: 3 });
  await admin.sharedLimits.pause('api');
  await admin.nodes.update('alpha', { concurrency: 0 });
  await admin.schedules.pause('daily');
  await admin.schedules.remove('daily');
  const blob = await admin.blobs.put('hush', { filename: 'hush.txt' });
  await admin.blobs.delete(blob);
  await admin.blobs.delete(blob);
  const { token } = await admin.tokens.create({ name: 'bare', role: 'viewer', data: false });
  await admin.encryption.disable();
  await admin.upgrade();

  const all = (await entries(admin)).reverse();
  expect(all.map(({ action, target, detail }) => [action, target, detail])).toMatchObject([
    ['queues.pause', 'mail', { before: { paused: false }, after: { paused: true } }],
    ['tasks.retry', id, { before: { state: 'failed' }, after: { state: 'waiting' } }],
    ['tasks.cancel', id, { after: { state: 'cancelled' } }],
    ['tasks.bulk', 'mail', { action: 'delete', changed: 1, filter: { queue: 'mail' }, alsoFilteredBy: ['input'] }],
    ['tasks.bulk', '*', { alsoFilteredBy: ['meta', 'error', 'pastError', 'key'] }],
    ['keys.update', 'mail/keyed/acme', { after: { concurrency: 3 } }],
    ['sharedLimits.pause', 'api', { before: { paused: false }, after: { paused: true } }],
    ['nodes.update', 'alpha', { before: { concurrency: expect.any(Number) }, after: { concurrency: 0 } }],
    ['schedules.pause', 'daily', { before: { paused: false }, after: { paused: true } }],
    ['schedules.remove', 'daily', { before: { paused: true } }],
    ['blobs.put', blob, {}],
    ['blobs.delete', blob, { before: { size: 4 } }],
    ['tokens.create', 'bare', { after: { role: 'viewer', data: false } }],
    ['encryption.disable', redis.namespace, { after: { encrypted: false } }],
    ['upgrade', redis.namespace, { after: { format: 2 } }],
  ]);
  expect(JSON.stringify(all)).not.toMatch(/hush|drover_/);
  expect(await entries(admin, { queue: 'mail' })).toHaveLength(7);

  const { call } = openServer(redis.options);
  const { body } = await call('GET audit', { token });
  expect(body.items).toHaveLength(all.length);
  expect(JSON.stringify(body)).toContain('mail/keyed/(hidden)');
  expect(JSON.stringify(body)).not.toContain('acme');
  expect((await call('GET audit?target=mail/keyed/acme', { token })).status).toBe(403);
});

test('a bulk change is one entry through its cursors, and says when it was cut short', async () => {
  const { admin, producer } = openFleet(redis.options);
  await producer.enqueueMany('x', numbered(2500), { queue: 'mail' });
  let step = await admin.tasks.bulk('cancel', { queue: 'mail' }, { within: 0 });
  expect((await latest(admin)).detail).toMatchObject({ changed: step.changed, cutShort: true });
  while (step.cursor) step = await admin.tasks.bulk('cancel', { queue: 'mail' }, { within: 0, cursor: step.cursor });
  expect((await entries(admin)).map(({ detail }) => detail)).toEqual([
    { action: 'cancel', matched: 2500, changed: 2500, filter: { queue: 'mail' } },
  ]);

  let changed = 0;
  const onProgress = (progress: { changed: number }) => {
    if ((changed = progress.changed) > 0) throw new Error('Enough.');
  };
  await expect(admin.tasks.bulk('delete', {}, { onProgress })).rejects.toThrow('Enough.');
  expect(await latest(admin)).toMatchObject({ target: '*', detail: { changed, cutShort: true } });
});

test('changes to a singleton, and retention given to a new queue, are recorded', async () => {
  const { admin } = openFleet(redis.options);
  const singleton = createSingleton({ ...redis.options, name: 'report', interval: '1h' }, async () => {});
  onTestFinished(() => singleton.stop());
  await singleton.start();
  await expect.poll(() => admin.singletons.list()).toMatchObject([{ state: 'resting' }]);
  await singleton.stop();
  for (const action of ['runNow', 'pause', 'resume', 'remove'] as const) await admin.singletons[action]('report');
  await admin.queues.create({ name: 'mail', keep: { failed: { count: 7 } } });
  expect((await entries(admin)).reverse().map(({ action, detail }) => [action, detail])).toMatchObject([
    ['singletons.runNow', { before: { runRequested: null }, after: { runRequested: true } }],
    ['singletons.pause', { before: { paused: false }, after: { paused: true } }],
    ['singletons.resume', { before: { paused: true }, after: { paused: false } }],
    ['singletons.remove', { before: { paused: false } }],
    ['queues.create', { after: { keep: { failed: { count: 7 } } } }],
  ]);
});

test('changes that race each say what they set', async () => {
  const { admin } = openFleet(redis.options);
  await admin.queues.create('mail');
  const others = [1, 2, 3].map((n) => openFleet({ ...redis.options, actor: String(n) }).admin);
  await Promise.all(others.map((other) => other.ping()));
  await Promise.all(others.map((other, n) => other.queues.update('mail', { concurrency: n + 1 })));
  await Promise.all([admin.queues.pause('mail'), admin.queues.resume('mail')]);
  const said = (await entries(admin))
    .slice(0, 5)
    .map(({ actor, action, detail: { after } }) =>
      action === 'queues.update' ? [actor, after?.concurrency] : [action, after?.paused],
    );
  expect(Object.fromEntries(said)).toEqual({ 1: 1, 2: 2, 3: 3, 'queues.pause': true, 'queues.resume': false });
});

test('a drain has an entry while it goes on, and if Redis stops it', async () => {
  const { admin, producer } = openFleet(redis.options);
  await producer.enqueueMany('x', numbered(3), { queue: 'mail' });
  const engine = new Engine(toClientSettings(redis.options));
  onTestFinished(() => engine.close());
  const drain = vi.fn<Admin['queues']['drain']>();
  const { queues } = audited({ ...admin, queues: { ...admin.queues, drain } }, engine, new AuditLog(engine), {
    actor: 'ada',
    via: 'program',
  });
  const details = async () => (await entries(admin)).map(({ detail }) => detail);
  const unfinished = { before: { tasks: 3 }, cutShort: true };

  drain.mockImplementationOnce(async () => {
    await expect.poll(details).toEqual([unfinished]);
    return 0;
  });
  await queues.drain('mail');
  const whole = { before: { tasks: 3 }, after: { tasks: 3 }, deleted: 0 };
  expect(await details()).toEqual([whole]);

  drain.mockRejectedValueOnce(new Error('BUSY'));
  await expect(queues.drain('mail')).rejects.toThrow('BUSY');
  await expect(admin.queues.drain('post')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect(admin.queues.delete('mail')).rejects.toMatchObject({ code: 'CONFLICT' });
  expect(await details()).toEqual([unfinished, whole]);
});

test('a program that cancels tasks pushes out no change to a queue', async () => {
  const { admin, producer } = openFleet(redis.options);
  await admin.queues.create('mail');
  await redis.client.hset(keyOf('audit-book'), 'changes', 3 * 1024 * 1024);
  const id = await producer.enqueue('x', {}, { queue: 'mail' });
  await admin.tasks.cancel(id);
  expect(await lines(admin, { traffic: false })).toEqual(['queues.create mail', `tasks.cancel ${id}`]);
});

test('pages, times and filters find each entry once', async () => {
  const { admin } = openFleet(redis.options);
  const names = Array.from({ length: 12 }, (_, n) => `q${n}`);
  await Promise.all(names.map((name) => admin.queues.create(name)));
  const all = await entries(admin);
  const first = await admin.audit.list({ limit: 6 });
  // Neither a new entry nor the loss of the one at the cursor moves the next page.
  await admin.queues.create('late');
  const cursor = first.cursor!;
  const [atCursor] = await redis.client.zrangebyscore(keyOf('audit:changes'), cursor, cursor);
  await redis.client.zrem(keyOf('audit:changes'), atCursor!);
  const second = await admin.audit.list({ limit: 6, cursor });
  expect([...first.items, ...second.items]).toEqual(all);
  expect(second.cursor).toBeUndefined();

  const kept = await entries(admin);
  const { at } = kept[5]!;
  expect(await entries(admin, { since: at })).toEqual(kept.filter((entry) => entry.at >= at));
  expect(await entries(admin, { until: at })).toEqual(kept.filter((entry) => entry.at < at));
  expect(await lines(admin, { target: 'late', actor: ME })).toEqual(['queues.create late']);
  await expect(admin.audit.list({ cursor: 'next' })).rejects.toThrow('cursor');
});

test('over HTTP each change has its own caller, and applications push out no operator', async () => {
  const { admin } = openFleet(redis.options);
  const { call } = openServer({
    ...redis.options,
    authorize: ({ headers }) => (headers.has('x-user') ? { role: 'admin', name: headers.get('x-user')! } : undefined),
    requireToken: false,
  });
  await call('POST queues', { body: { name: 'open' } });
  const { token } = await admin.tokens.create({ name: 'ada', role: 'admin' });
  const { token: app } = await admin.tokens.create({ name: 'app', role: 'producer' });
  await Promise.all(
    numbered(6).flatMap((_, n) => [
      call('POST queues', { token, body: { name: `ada-${n}` } }),
      call('POST queues', { headers: { 'x-user': 'bob' }, body: { name: `bob-${n}` } }),
    ]),
  );
  const made = (await entries(admin)).filter(({ action }) => action === 'queues.create');
  expect(made.pop()!.actor).toBe(`anonymous via ${ME}`);
  expect(made.map(({ actor }) => actor)).toEqual(made.map(({ target }) => target.slice(0, 3)));

  const operators = await entries(admin);
  const body = { task: 'x', queue: 'open' };
  const { id } = (await call('POST tasks', { token: app, body })).body;
  await call(`POST tasks/${id}/cancel`, { token: app });
  expect((await lines(admin, { actor: 'app' })).join()).toBe(`tasks.cancel ${id}`);
  // As if it were full.
  await redis.client.zadd(keyOf('audit:traffic'), ...numbered(2000).flatMap((_, n) => [n + 1, `old ${n}`]));
  await call('POST tasks', { token, body });
  expect(await redis.client.zcard(keyOf('audit:traffic'))).toBe(2000);
  expect(await latest(admin)).toMatchObject({ actor: 'ada', action: 'producer.enqueue', queue: 'open' });
  expect(await entries(admin, { traffic: false })).toEqual(operators);
});

test('the log is bounded in bytes', async () => {
  const { admin } = openFleet(redis.options);
  for (const name of ['a', 'b', 'c']) await admin.queues.create(name);
  await redis.client.hset(keyOf('audit-book'), 'changes', 3 * 1024 * 1024);
  await admin.queues.create('d');
  expect(await lines(admin)).toEqual(['queues.create b', 'queues.create c', 'queues.create d']);
});

test('it records in a full Redis, and a change that it cannot record still succeeds', async () => {
  const warnings: string[] = [];
  const logger = { debug() {}, info() {}, error() {}, warn: (_: object, message: string) => warnings.push(message) };
  const { admin } = openFleet({ ...redis.options, logger });
  await admin.queues.create('mail');
  await redis.client.config('SET', 'maxmemory', 1);
  onTestFinished(() => redis.client.config('SET', 'maxmemory', 0).then(() => {}));
  await admin.queues.pause('mail');
  expect((await latest(admin)).action).toBe('queues.pause');
  await redis.client.config('SET', 'maxmemory', 0);

  await redis.client.set(keyOf('audit:changes'), 'of the wrong type');
  await admin.queues.resume('mail');
  expect((await admin.queues.get('mail'))?.paused).toBe(false);
  expect(warnings).toContain('a change is missing from the audit log');
});

test('a write that is sent again records once', async () => {
  const { admin } = openFleet(redis.options);
  await admin.queues.create('mail');
  const monitor = await redis.client.monitor();
  onTestFinished(() => monitor.disconnect());
  const evalsha = new Promise<string[]>((resolve) =>
    monitor.on(
      'monitor',
      (_, args: string[]) => args[0] === 'evalsha' && args.join().includes('nonce') && resolve(args),
    ),
  );
  await admin.queues.pause('mail');
  const [, sha, ...keys] = await evalsha;
  const [entry] = await redis.client.zrange(keyOf('audit:changes'), '-1', '-1');
  const args = { section: 'changes', key: keyOf('audit:changes'), entry, entries: 10, bytes: 10_000 };
  const before = [await entries(admin), await redis.client.hgetall(keyOf('audit-book'))];
  await redis.client.call('evalsha', sha!, ...keys.slice(0, 3), new Packr({ useRecords: false }).pack(args), '');
  expect([await entries(admin), await redis.client.hgetall(keyOf('audit-book'))]).toEqual(before);
});

test('the command records an import as one entry and a signal without its value, and prints names as text', async () => {
  const { admin, producer } = openFleet({ ...redis.options, actor: 'setup' });
  const flow = defineWorkflow({ name: 'flow', queue: 'mail', steps: (w) => [w.sleep('z', '1h')] });
  const run = await producer.enqueue(flow);
  const drover = commandOn(redis).text;
  const folder = mkdtempSync(join(tmpdir(), 'drover-audit-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'rows.jsonl'), '{"a":1}\n{"a":2}\n{"a":3}\n');
  await drover('enqueue', 'x', '--queue', 'mail', '--file', join(folder, 'rows.jsonl'));
  await drover('task', 'signal', run, 'go', '"hush"');
  const waiting = ['--file', join(folder, 'rows.jsonl'), '--wait', '--wait-timeout', '1ms'];
  await commandOn(redis).drover('enqueue', 'x', '--queue', 'mail', ...waiting);
  const authorize = () => ({ role: 'admin', name: 'eve\u001b[2J' }) as const;
  await openServer({ ...redis.options, authorize }).call('POST queues/mail/pause');
  expect((await entries(admin, { actor: ME })).reverse()).toMatchObject([
    { action: 'producer.enqueue', target: 'x', queue: 'mail', detail: { count: 3 } },
    { action: 'producer.signal', target: run, detail: { signal: 'go' } },
    { action: 'producer.fanOut', queue: 'mail', detail: { task: 'x' } },
  ]);

  const stdout = await drover('audit', '--since', '1h', '--queue', 'mail');
  expect(stdout).toMatch(/eve\S+ +queues\.pause +mail +paused: false → true/);
  expect(stdout).not.toContain('\u001b');
  expect(stdout).not.toContain('hush');
});

test('a detail in one line has what changed, with durations in words', () => {
  const inWords = (detail: AuditDetail) => describeDetail(detail, formatDuration);
  const before = { concurrency: 1, rateLimit: null, keep: { failed: { count: 9, age: 1000 } }, overridden: [] };
  const after = {
    concurrency: 1,
    rateLimit: { max: 2, per: 60_000 },
    keep: { failed: { count: 5, age: 1000 } },
    overridden: ['keep'],
  };
  expect(inWords({ before, after })).toBe('rateLimit: none → (max 2, per 1m), keep.failed.count: 9 → 5');
  expect(inWords({ before: { tasks: 3 }, force: true })).toBe('tasks was 3, force: true');
});

describe('a stored log', () => {
  const { openAdmin } = useFixture(fleet, 'format-2-audit');

  test('is read, and added to', async () => {
    const admin = openAdmin();
    await admin.queues.pause('mail');
    expect(await entries(admin, { actor: 'ada' })).toMatchObject([
      { action: 'queues.update', target: 'mail', detail: { before: { concurrency: 5 }, after: { concurrency: 2 } } },
      { action: 'queues.create', at: expect.any(Date) },
    ]);
    expect(await lines(admin, { actor: ME })).toEqual(['queues.pause mail']);
  });
});
