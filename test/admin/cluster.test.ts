import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineQueue, defineTask } from 'drovermq';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, startRedisServer } from '../support/redis.js';
import { idsOf, listAll, numbered, obedientTask, openFleet } from './fleet.js';
import { workflowsOf } from './runs.js';

async function startPrimary(index: number) {
  const directory = mkdtempSync(join(tmpdir(), 'drover-cluster-'));
  const bus = await freePort();
  const args = ['--cluster-enabled', 'yes', '--cluster-announce-ip', '127.0.0.1', '--cluster-port', `${bus}`];
  const server = await startRedisServer({ directory, args });
  const client = new Redis(server.url);
  onTestFinished(async () => {
    client.disconnect();
    await server.stop('SIGKILL');
    rmSync(directory, { recursive: true });
  });
  await client.call('CLUSTER', 'ADDSLOTSRANGE', index * 5462, Math.min(index * 5462 + 5461, 16_383));
  return { ...server, bus, client };
}

test('on three primaries, a sharded queue is one queue to an operator', async () => {
  const primaries = [await startPrimary(0), await startPrimary(1), await startPrimary(2)];
  for (const { port, bus } of primaries.slice(1)) {
    await primaries[0]!.client.call('CLUSTER', 'MEET', '127.0.0.1', port, bus);
  }
  for (const { client } of primaries) await expect.poll(() => client.cluster('INFO')).toContain('cluster_state:ok');

  const { admin, producer, work, counts } = openFleet({ redis: { cluster: [primaries[0]!.url] }, logger: false });
  const spread = await producer.enqueueMany(obedientTask(defineQueue({ name: 'post', shards: 6 })), numbered(60));
  expect(await admin.queues.get('post')).toMatchObject({ readyTasks: 60, reasons: [{ reason: 'no-node' }] });
  expect(await admin.tasks.explain(spread[0]!)).toMatchObject([{ reason: 'no-node' }]);
  await admin.queues.delete('post', { force: true });

  const queue = defineQueue({ name: 'mail', shards: 6 });
  const obey = obedientTask(queue);
  const keep = defineTask({
    name: 'keep',
    queue,
    key: { of: String },
    run: (text, ctx) => ctx.blobs.put(String(text)),
  });
  const inputs = numbered(300).map((order, n) => (n % 3 ? order : { fail: `No user ${n}` }));
  const ids = await producer.enqueueMany(obey, inputs, (_, n) => ({ unique: { key: n } }));
  expect(idsOf(await listAll(admin, { limit: 70 })).sort()).toEqual(ids.sort());
  for (const { client } of primaries) expect(await client.dbsize()).toBeGreaterThan(50);

  const worker = await work({ tasks: [obey, keep], name: 'host-a' });
  await expect.poll(() => counts('mail')).toMatchObject({ completed: 200, failed: 100 });
  expect(await admin.queues.update('mail', { concurrency: 8 })).toMatchObject({ concurrency: 8 });
  expect(await admin.nodes.update('host-a', { concurrency: 2 })).toMatchObject([{ concurrency: 2 }]);
  expect((await admin.tasks.failures()).groups).toMatchObject([{ count: 100 }]);

  const key = { queue: 'mail', group: 'keep', key: 'acme' };
  await admin.keys.pause(key);
  const held = await producer.enqueue(keep, 'acme');
  expect(await admin.keys.list('mail')).toMatchObject([{ ...key, paused: true, waiting: 1 }]);
  await admin.keys.resume(key);
  expect(await admin.blobs.text(await producer.result(held))).toBe('acme');
  expect(await admin.blobs.delete(await admin.blobs.put(Buffer.alloc(1_000_000)))).toBe(true);
  const { token } = await admin.tokens.create({ name: 'ci', role: 'viewer' });
  expect(await admin.tokens.verify(token)).toMatchObject({ name: 'ci' });

  const { publish, broken } = workflowsOf('function', 'upload');
  const runner = await work({ tasks: [publish] });
  const run = await producer.enqueue(publish);
  await producer.signal(run, 'approval', { by: 'ada' });
  await expect(producer.result(run)).rejects.toMatchObject({ code: 'TASK_FAILED' });
  broken.clear();
  await admin.tasks.retryStep(run);
  await producer.result(run);
  expect((await admin.workflows.timeline(run))?.steps[0]).toMatchObject({ result: 'draft 1' });
  await runner.stop();
  await admin.queues.delete('press', { force: true });

  await worker.stop();
  expect(await admin.stats({ queue: 'mail', task: obey.name })).toMatchObject({
    tasks: [{ completed: 200, failed: 100 }],
    starts: [{ name: 'host-a' }],
  });
  expect(await admin.tasks.bulk('retry', { error: 'no user' })).toEqual({ matched: 100, changed: 100 });
  await producer.enqueueEvery('1h', obey, {}, { name: 'hourly' });
  expect((await admin.schedules.list()).items).toMatchObject([{ name: 'hourly' }]);
  expect((await admin.doctor()).filter(({ check }) => check === 'version')).toHaveLength(3);

  const encryption = { secrets: [Buffer.alloc(32, 1).toString('base64')] };
  const encrypting = openFleet({ redis: { cluster: [primaries[0]!.url] }, logger: false, encryption }).admin;
  await encrypting.producer.enqueueMany(obey, numbered(60));
  await expect(producer.enqueue(obey, {})).rejects.toMatchObject({ code: 'NO_SECRET' });
  expect((await admin.encryption.status()).secrets).toMatchObject([{ stored: [{ kind: 'task', count: 60 }] }]);
  const search = { state: 'waiting', input: { n: 59 } } as const;
  expect(await admin.tasks.list(search)).toEqual({ items: [], unsearched: 60 });
  expect(await encrypting.tasks.list(search)).toMatchObject({ items: [{ inputPreview: '{"n":59}' }] });
  const short = (await encrypting.tasks.list(search)).items[0]!.id.slice(0, 8);
  await encrypting.tasks.cancel(short);
  await encrypting.tasks.retry(short, { input: { n: 60 } });
  expect(await encrypting.tasks.get(short)).toMatchObject({ input: { n: 60 }, history: [{ input: { n: 59 } }] });
  await admin.queues.delete('mail', { force: true });
  expect(await admin.queues.list()).toEqual([]);
  expect((await admin.audit.list()).items[0]).toMatchObject({ action: 'queues.delete', target: 'mail' });
});
