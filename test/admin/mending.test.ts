import { randomBytes } from 'node:crypto';
import { Queue } from 'bullmq';
import { defineQueue, defineTask, defineWorkflow, PermanentError, type Admin } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { shortId } from '../../packages/admin/src/api/short-ids.js';
import { gatherFailures } from '../../packages/admin/src/failures/index.js';
import { shardOf } from '../../packages/core/src/data/ids.js';
import { commandOn, scratchFolder } from '../cli/command.js';
import { reaches } from '../support/fleet.js';
import { useRedis } from '../support/redis.js';
import { idsOf, numbered, obedientTask, openFleet } from './fleet.js';
import { openServer } from './http.js';

const redis = useRedis();
const { drover, text, json } = commandOn(redis);
const mail = defineQueue({ name: 'mail', shards: 2 });
const obey = obedientTask(mail);

const RICH = {
  at: new Date(5),
  id: 2n ** 63n + 1n,
  large: 2 ** 60,
  map: new Map([[1n, new Set([new Date(7)])]]),
  bytes: [Buffer.from('ab'), new Uint8Array([1]), new Float32Array([0.5])],
  odd: [Number.NaN, -0, /a/g],
  lookalike: { $date: 'soon' },
  to: 'ada@exmaple.com',
};

async function cancelled(admin: Admin, input: unknown, options = {}) {
  const id = await admin.producer.enqueue('obey', input, { queue: mail, ...options });
  await admin.tasks.cancel(id);
  return id;
}

const inputOf = async (admin: Admin, id: string) => (await admin.tasks.get(id))?.input;

describe('a retry with a new input', () => {
  test('runs with it and without the checkpoint, and keeps the old one in the history', async () => {
    const { admin, producer, work } = openFleet(redis.options);
    const send = defineTask({
      name: 'send',
      input: z.object({ to: z.string(), at: z.date() }),
      async run({ to, at }, { checkpoint }) {
        if (to === 'ada') return [at, await checkpoint.get()];
        await checkpoint.set('halfway');
        throw new PermanentError('No such user.');
      },
    });
    await work({ tasks: [send] });
    const input = { to: 'aad', at: new Date(5) };
    const id = await producer.enqueue(send, input);
    await reaches(producer, id, 'failed');
    await admin.tasks.retry(id, { input: { to: 7 } });
    expect((await reaches(producer, id, 'failed')).error).toMatchObject({ code: 'INVALID_INPUT' });
    await admin.tasks.retry(id, { input: { ...input, to: 'ada' } });
    expect(await producer.result(id)).toEqual([new Date(5), undefined]);

    const { history } = (await admin.tasks.get(id))!;
    expect(history.filter(({ type }) => type === 'edited')).toMatchObject([{ input }, { input: { to: 7 } }]);
    expect(history).toHaveLength(4);
    await expect(admin.tasks.retry(id, { input })).rejects.toThrow('is completed');
  });

  test('keeps the types of what was not touched, and of what was, over HTTP and in the command', async () => {
    const { admin } = openFleet(redis.options);
    const { call } = openServer(redis.options);
    const changes = { to: 'ada@example.com', at: new Date('2030-01-31T08:00:00Z'), id: 2n ** 63n + 3n };
    const shown = { to: changes.to, at: '2030-01-31T09:00:00+01:00', id: String(changes.id) };
    const tagged = { to: changes.to, at: { $date: shown.at }, id: { $bigint: shown.id } };
    const ways = [
      async (id) => {
        const { input, revision } = (await call(`GET tasks/${id}/input`)).body;
        const body = { input: { ...input, ...tagged }, revision, exact: true };
        expect((await call(`POST tasks/${id}/retry`, { body })).status).toBe(204);
      },
      async (id) => {
        const { input } = (await call(`GET tasks/${id}`)).body;
        const body = { input: { ...input, ...shown, large: { $number: String(RICH.large) } } };
        expect((await call(`POST tasks/${id}/retry`, { body })).status).toBe(204);
      },
      (id) => text('task', 'retry', id, ...Object.entries(shown).map((field) => `--set=${field.join('=')}`)),
      async (id) => {
        const edited = JSON.stringify({ ...JSON.parse(await text('task', 'input', id)), ...tagged });
        await text('task', 'retry', id, '--input-file', scratchFolder().write('input.json', `\uFEFF${edited}\r\n`));
      },
    ];
    for (const edit of ways) {
      const id = await cancelled(admin, RICH);
      await edit(id);
      expect(await inputOf(admin, id)).toStrictEqual({ ...RICH, ...changes });
      expect((await admin.audit.list()).items[0]).toMatchObject({ target: id, detail: { inputReplaced: true } });
    }
  });

  test('refuses what it cannot store and a stale edit, and then changes nothing', async () => {
    const { admin } = openFleet(redis.options);
    const input = { tenant: 'acme', at: new Date(5), n: 1 };
    const id = await cancelled(admin, input, { unique: { key: 'tenant:acme' } });
    const refusals = [
      [{ json: '{"at": "tomorrow"}' }, 'input.at is a $date'],
      [{ json: '{"n": 9007199254740993}' }, 'too large to keep exactly'],
      [{ input: { f() {} } }, 'input.f is a function'],
      [{ input: 'x'.repeat(9_000_000) }, 'larger than the limit'],
      [{ input, revision: 'old' }, 'edited since'],
    ] as const;
    for (const [options, message] of refusals) await expect(admin.tasks.retry(id, options)).rejects.toThrow(message);
    expect(await admin.tasks.get(id)).toMatchObject({ state: 'cancelled', input, history: [] });

    await admin.tasks.retry(id, { input: null });
    await admin.tasks.cancel(id);
    await admin.tasks.retry(id, { input: undefined });
    expect(await admin.tasks.get(id)).toMatchObject({ input: null, history: [{ input }] });
    await admin.tasks.cancel(id);
    await admin.tasks.retry(id, { input: { ...input, tenant: 'bolt' } });
    await admin.tasks.cancel(id);
    await admin.tasks.retry(id, { json: '{"at": "tomorrow"}', exact: true });
    expect(await inputOf(admin, id)).toEqual({ at: 'tomorrow' });
  });

  test('gives the task the key of its new input, from shard to shard and back, but leaves a key that was given', async () => {
    const { admin, producer, work } = openFleet(redis.options);
    const sync = defineTask({
      name: 'sync',
      queue: mail,
      input: z.string(),
      key: { of: (tenant) => `#${tenant}`, ordered: true },
      async run(tenant, { log }) {
        await log(`[2020-01-01T00:00:00.000Z attempt 9] ${tenant}\nmore`);
        throw new PermanentError('No.');
      },
    });
    await work({ tasks: [sync] });
    const keyAfter = async (id: string, input: unknown) => {
      await reaches(producer, id, 'failed');
      await admin.tasks.retry(id, { input });
      return (await reaches(producer, id, 'failed')).key;
    };
    const other = ['b', 'c', 'd', 'e', 'f'].find((tenant) => shardOf(`#${tenant}`, 2) !== shardOf('#a', 2));
    const id = await producer.enqueue(sync, 'a');
    await keyAfter(id, 7);
    for (const tenant of [other, 'a', other]) expect(await keyAfter(id, tenant)).toBe(`#${tenant}`);
    const logs = ['a', other, 'a', other].map((tenant) => `[2020-01-01T00:00:00.000Z attempt 9] ${tenant}\nmore`);
    expect(await admin.tasks.get(id)).toMatchObject({ logs, logLines: logs.map((text) => ({ text, attempt: 1 })) });
    expect(await admin.tasks.count({ task: 'sync' })).toBe(1);

    expect(await keyAfter(await producer.enqueue(sync, 'a', { key: 'given' }), 'b')).toBe('given');
  });

  test('counts old inputs towards retention', async () => {
    const { admin, work, counts } = openFleet(redis.options);
    const queue = defineQueue({ name: 'small', keep: { completed: { bytes: 500_000 } } });
    const large = 'x'.repeat(200_000);
    const ids = await Promise.all(numbered(4).map(() => cancelled(admin, { large }, { queue })));
    for (const id of ids) await admin.tasks.retry(id, { input: {} });
    await work({ tasks: [obedientTask(queue)] });
    await expect.poll(() => counts('small')).toMatchObject({ waiting: 0, running: 0, completed: 2 });
  });

  test('keeps the first and the latest old inputs, within a mebibyte', async () => {
    const { admin } = openFleet(redis.options);
    const id = await cancelled(admin, 'first');
    for (const input of [...numbered(9), 'a'.repeat(600_000), 'b'.repeat(600_000), 'last']) {
      await admin.tasks.retry(id, { input });
      await admin.tasks.cancel(id);
    }
    const kept = (await admin.tasks.get(id))!.history.map(({ input, inputSize }) => input ?? inputSize);
    expect(kept).toEqual(['first', ...numbered(9).slice(2), 600_002, 'b'.repeat(600_000)]);
  });

  test('starts a run over with it, and is refused for a run that would go on and for a fan-out', async () => {
    const { admin, producer, work } = openFleet(redis.options);
    const flow = defineWorkflow({
      name: 'flow',
      input: z.string().trim(),
      key: { of: (word) => word },
      async run(word, flow) {
        const run = () => (word === 'stuck' ? Promise.reject(new Error('No undo.')) : undefined);
        await flow.step('first', () => {}, { undo: { attempts: 1, run } });
        return flow.step('second', () => (word === 'right' ? word : Promise.reject(new PermanentError('No.'))));
      },
    });
    await work({ tasks: [flow] });
    const [wrong, stuck] = (await producer.enqueueMany(flow, [' wrong ', 'stuck'])) as [string, string];
    await Promise.all([wrong, stuck].map((id) => reaches(producer, id, 'failed')));
    await admin.tasks.retry(wrong, { input: ' right ' });
    expect(await producer.result(wrong)).toBe('right');
    expect((await admin.tasks.get(wrong))?.key).toBe('right');
    await expect(admin.tasks.retry(stuck, { input: 'right' })).rejects.toThrow('would go on');

    const fanOut = await producer.fanOut(obey, [{}]);
    await admin.tasks.cancel(fanOut);
    await reaches(producer, fanOut, 'cancelled');
    await expect(admin.tasks.retry(fanOut, { input: {} })).rejects.toThrow('is a fan-out');
    const child = (await admin.tasks.children(fanOut)).items[0]!.id;
    await admin.tasks.retry(child, { input: { n: 1 } });
    expect(await admin.tasks.get(child)).toMatchObject({ state: 'waiting', input: { n: 1 } });
  });

  test("leaves another client's job in plain JSON, with its 64-bit numbers", async () => {
    const { admin } = openFleet(redis.options);
    const prefix = `${redis.namespace}-bull`;
    const stock = new Queue('legacy', { prefix, connection: { port: redis.server.port } });
    onTestFinished(() => stock.close());
    await admin.queues.create({ name: 'legacy', bullmq: { prefix } });
    await stock.add('job', {}, { jobId: 'one' });
    const [client, key, id] = [redis.client, `${prefix}:legacy:one`, 'legacy:one'];
    await client.hset(key, 'data', '{"id": 9007199254740993, "to": "\\"9007199254740995"}');

    await admin.tasks.cancel(id);
    await text('task', 'retry', id, '--set', 'n=1');
    expect(await client.hget(key, 'data')).toBe('{"id":9007199254740993,"to":"\\"9007199254740995","n":1}');
    await admin.tasks.cancel(id);
    await expect(admin.tasks.retry(id, { input: new Map() })).rejects.toThrow('plain JSON');
    await admin.tasks.retry(id, { input: { ...((await inputOf(admin, id)) as object), to: 'ada' } });
    expect(await client.hget(key, 'data')).toBe('{"id":9007199254740993,"to":"ada","n":1}');
  });

  test('replaces an input whose secret is lost, and shows neither to a caller without data', async () => {
    const withSecret = () => ({ ...redis.options, encryption: { secrets: [randomBytes(32).toString('base64')] } });
    const id = await cancelled(openFleet(withSecret()).admin, 'lost');
    const options = withSecret();
    const { admin } = openFleet(options);
    await expect(admin.tasks.input(id)).rejects.toMatchObject({ code: 'NO_SECRET' });
    await expect(openFleet(redis.options).admin.tasks.retry(id, { input: 1 })).rejects.toThrow('has no secret');
    for (const input of ['private', 'new']) {
      await admin.tasks.retry(id, { input });
      await admin.tasks.cancel(id);
    }
    expect((await admin.tasks.get(id))?.history).toMatchObject([{ encrypted: true }, { input: 'private' }]);

    const { call } = openServer({ ...options, authorize: () => ({ role: 'admin', data: false }) });
    expect(JSON.stringify((await call(`GET tasks/${id}`)).body)).not.toContain('private');
    expect((await call(`POST tasks/${id}/retry`, { body: { input: 1 } })).status).toBe(403);
  });
});

describe('a short id', () => {
  test('finds its task among many, on every surface', async () => {
    const { admin, producer } = openFleet(redis.options);
    const { call } = openServer(redis.options);
    const id = (await producer.enqueueMany(obey, numbered(6000)))[3000]!;
    const short = shortId(id);
    expect((await admin.tasks.get(short.toUpperCase()))?.id).toBe(id);
    expect((await call(`GET tasks/${short}`)).body.id).toBe(id);
    expect(await json('why', short)).toMatchObject({ 0: { reason: 'no-node' } });
    expect(await json('dequeue', short)).toEqual({ id, outcome: 'cancelled' });
    expect((await admin.tasks.watch(short).next()).value).toMatchObject({ state: 'cancelled' });
    await admin.tasks.delete(short);
    expect(await admin.tasks.get(short)).toBeUndefined();
    expect((await drover('task', 'show', short)).code).toBe(3);

    const producing = openServer({ ...redis.options, authorize: () => ({ role: 'producer' }) });
    expect((await producing.call(`GET tasks/${short}`)).status).toBe(403);
  });

  test('finds a schedule, and its tasks after it has gone', async () => {
    const { admin, producer } = openFleet(redis.options);
    const id = await producer.enqueueEvery('1h', obey, {});
    const short = shortId(id);
    await admin.schedules.pause(short);
    expect(await json('schedule', 'show', short)).toMatchObject({ id, paused: true });
    const task = await admin.schedules.runNow(short);
    await admin.schedules.remove(short);
    expect(await admin.schedules.get(short)).toBeUndefined();
    expect(idsOf((await admin.tasks.list({ schedule: short })).items)).toContain(task);
  });

  test("changes nothing if it is ambiguous, and tells fan-outs' children apart", async () => {
    const { admin, producer, counts } = openFleet(redis.options);
    const [one, other] = [producer.newId(obey), producer.newId(obey)];
    const twin = one.slice(0, 8) + other.slice(8);
    for (const id of [one, twin]) await producer.enqueue(obey, {}, { id });
    await expect(admin.tasks.delete(one.slice(0, 8))).rejects.toThrow(`ambiguous: ${[one, twin].sort().join(', ')}`);
    expect(await counts('mail')).toMatchObject({ waiting: 2 });
    expect(await admin.tasks.resolve(twin.slice(0, 18))).toBe(twin);

    const parent = await producer.fanOut(obey, [{}]);
    const child = (await admin.tasks.list({ parent: shortId(parent) })).items[0]!.id;
    expect(shortId(child)).toBe(`000000${parent.slice(6, 13)}`);
    expect(await admin.tasks.resolve(shortId(child))).toBe(child);
  });
});

test('failures go on from a cursor, and merge into the groups that one look would give', async () => {
  const { admin, producer, work, counts } = openFleet(redis.options);
  const names = Array.from({ length: 26 }, (_, n) => `No user a${String.fromCharCode(97 + n)}`);
  await producer.enqueueMany(
    obey,
    [...names, 'Declined', 'Declined'].map((fail) => ({ fail })),
  );
  await work({ tasks: [obey] });
  await expect.poll(() => counts('mail')).toMatchObject({ failed: 28 });

  const whole = await admin.tasks.failures({ sample: 28 });
  expect(whole).toMatchObject({ groups: [{ count: 26 }, { count: 2 }] });
  expect(whole.cursor).toBeUndefined();
  const merged = await gatherFailures((position) => admin.tasks.failures(position), { most: Infinity, step: 23 });
  expect(merged).toMatchObject({
    sampled: 28,
    groups: whole.groups.map(({ taskIds: _, error: __, ...group }) => group),
  });

  const { cursor } = await json('task', 'failures', '--sample', '23');
  const rest = await openServer(redis.options).call(`GET tasks/failures?cursor=${cursor}`);
  expect(rest.body).toEqual({ groups: expect.any(Array), sampled: 5, total: 28 });
});
