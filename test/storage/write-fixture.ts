// Writes the fixture of the current format: `tsx test/storage/write-fixture.ts`. A released fixture is never rewritten.
import { writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { FORMAT_VERSION } from '@drover/core';
import { Queue } from 'bullmq';
import { createAdmin, createSingleton, createWorker } from 'drovermq';
import { Redis } from 'ioredis';
import { startRedisServer } from '../../packages/testing/src/redis-server.js';
import {
  adopted,
  echo,
  failing,
  flow,
  FOREVER,
  keyed,
  NAMESPACE,
  resumable,
  RICH,
  sharded,
  wide,
} from './definitions.js';
import { dumpKeys } from './snapshot.js';

const server = await startRedisServer();
const client = new Redis(server.url);
const options = { redis: server.url, namespace: NAMESPACE, logger: false as const };
const admin = createAdmin(options);
const { producer } = admin;
const tasks: Record<string, { id: string; state: string }> = {};

async function until(condition: () => Promise<unknown>) {
  while (!(await condition())) await setTimeout(10);
}

async function store(name: string, state: string, enqueued: Promise<string> | string) {
  const id = await enqueued;
  await until(async () => (await producer.get(id))?.state === state);
  tasks[name] = { id, state };
  return id;
}

await createWorker({
  ...options,
  name: 'writer',
  tasks: [echo, keyed, failing, resumable, flow],
  scheduler: false,
}).start();
await store(
  'completed',
  'completed',
  producer.enqueue(echo, RICH, { meta: { by: 1n }, keepResult: FOREVER, unique: { key: 'timed', for: FOREVER } }),
);
await store('failed', 'failed', producer.enqueue(failing, 1, { attempts: 1 }));
await store('retrying', 'retrying', producer.enqueue(failing, 2));
await store('scheduled', 'scheduled', producer.enqueueAt('2199-01-01T00:00Z', echo, undefined, { expiresIn: '1h' }));
await store('debounced', 'scheduled', producer.enqueue(echo, 1, { debounce: { key: 'burst', wait: FOREVER } }));
const running = await store('running', 'running', producer.enqueue(resumable));
await until(async () => (await producer.get(running))?.progress);
await store('signal', 'suspended', producer.enqueue(flow, 'signal'));
await store('sleep', 'suspended', producer.enqueue(flow, 'sleep'));
await store('call', 'suspended', producer.enqueue(flow, 'call'));
await store('stuck', 'failed', producer.enqueue(flow, 'stuck'));

await admin.queues.pause('main');
await admin.queues.update('main', { concurrency: 7 });
await store(
  'waiting',
  'waiting',
  producer.enqueue(echo, RICH, { priority: -5, attempts: 2, backoff: '1m', timeout: '1m', unique: { key: 'held' } }),
);
await store('admitted', 'waiting', producer.enqueue(keyed, 1));
await store('held', 'waiting', producer.enqueue(keyed, 2));
await store('unkeyed', 'waiting', producer.enqueue('keyed', 3, { queue: 'main' }));
await store('expired', 'expired', producer.enqueue(echo, 1, { expiresIn: 1 }));
const cancelled = await producer.enqueue(echo, 1);
await producer.dequeue(cancelled);
await store('cancelled', 'cancelled', cancelled);
await admin.keys.update({ queue: 'main', group: 'keyed', key: 'other' }, { rateLimit: { max: 1, per: '1s' } });

for (const key of ['a', 'b', 'c', 'd'])
  await store(`sharded ${key}`, 'waiting', producer.enqueue(wide, key, { unique: { key } }));
await until(async () => (await admin.queues.get(sharded.name))?.counts.waiting === 5);
await until(async () => (await admin.queues.get('alerts'))?.counts.waiting === 1);
await admin.queues.create({ name: adopted.name, bullmq: adopted.bullmq });
await store(
  'stock',
  'waiting',
  `old:${(await new Queue('legacy', { connection: client }).add('echo', { from: 'stock' })).id}`,
);

await producer.enqueueEvery({ cron: '0 8 * * 1-5', timezone: 'Europe/Oslo' }, echo, RICH, {
  name: 'cron',
  startAt: '2190-01-01T00:00Z',
  limit: 3,
});
await admin.schedules.pause(
  await producer.enqueueEvery('1h', echo, 1, { name: 'paused', overlap: 'queue', catchUp: 2 }),
);
await createSingleton({ ...options, name: 'report', interval: '1h' }, () => {}).start();
await until(async () => (await admin.singletons.list())[0]?.lastRunAt);
await admin.singletons.pause('report');
await admin.nodes.update('writer', { concurrency: 3 });
await admin.blobs.put(Buffer.from([0, 255, 128]), { filename: 'bytes.bin', metadata: { n: 1 }, expiresIn: FOREVER });
const { token } = await admin.tokens.create({ name: 'fixture', role: 'viewer' });

const keys = (await dumpKeys(client)).map((command) => JSON.stringify(command)).join(',\n');
const json = `{"tasks": ${JSON.stringify(tasks, null, 1)},\n"token": "${token}",\n"keys": [\n${keys}\n]}\n`;
writeFileSync(new URL(`./fixtures/format-${FORMAT_VERSION}.json`, import.meta.url), json, { flag: 'wx' });
await server.stop('SIGKILL');
process.exit(0);
