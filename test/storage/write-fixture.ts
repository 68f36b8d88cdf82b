// Writes the fixture of the current format: `tsx test/storage/write-fixture.ts`. A released fixture is never rewritten.
import { FORMAT_VERSION } from '@drover/redis';
import { cancelTask, sweepShard } from '@drover/engine';
import { Queue } from 'bullmq';
import { createSingleton, createWorker } from 'drovermq';
import {
  adopted,
  echo,
  failing,
  flow,
  FOREVER,
  keyed,
  NAMESPACE,
  newer,
  paced,
  resumable,
  RICH,
  sharded,
  wide,
} from './definitions.js';
import { admin, client, engine, options, producer, saveAndExit, store, until } from './writer.js';

async function storeRunning(name: string) {
  const id = await store(name, 'running', producer.enqueue(resumable));
  await until(async () => (await producer.get(id))?.progress);
  return id;
}

await createWorker({
  ...options,
  name: 'writer',
  tasks: [echo, keyed, paced, failing, resumable, flow],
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
await storeRunning('running');
await producer.dequeue(await storeRunning('cancelling'));
const orphaned = await storeRunning('orphaned');
await producer.result(await producer.enqueue(paced, 1));
await store('resting', 'waiting', producer.enqueue(paced, 2));
await until(() => client.exists(`${NAMESPACE}:own:{main}:key-timers`));
const signalled = await store('signalled', 'suspended', producer.enqueue(flow, 'signal'));

await store('bereft', 'suspended', producer.enqueue(flow, 'call'));
const firstChild = async () => (await admin.tasks.list({ queue: sharded.name, state: 'waiting' })).items[0];
await until(() => engine.queues.find(sharded.name));
await until(firstChild);
// Its end stays a hand-off, as when the client that cancelled it dies.
await cancelTask(engine, (await engine.queues.locate((await firstChild())!.id))!);

await store('signal', 'suspended', producer.enqueue(flow, 'signal'));
await store('sleep', 'suspended', producer.enqueue(flow, 'sleep'));
await store('call', 'suspended', producer.enqueue(flow, 'call'));
await store('stuck', 'failed', producer.enqueue(flow, 'stuck'));

const unserved = await producer.enqueue(newer);
await until(() => client.exists(`${NAMESPACE}:own:{main}:unserved`));

await admin.queues.pause('main');
await store('unserved', 'waiting', unserved);
await producer.signal(signalled, 'go');
await store('signalled', 'waiting', signalled);
const { shard } = (await engine.queues.locate(orphaned))!;
await until(async () => {
  await client.del(`${shard.base}${orphaned}:lock`);
  return (await sweepShard(engine, shard, { period: 1, grace: 0, offset: 0 })).rescued.length;
});
await store('orphaned', 'waiting', orphaned);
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

for (const key of ['a', 'b', 'c', 'd']) {
  await store(`sharded ${key}`, 'waiting', producer.enqueue(wide, key, { unique: { key } }));
}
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
for (const name of ['earlier slot', 'later slot']) await store(name, 'waiting', admin.schedules.runNow('paused'));
await createSingleton({ ...options, name: 'report', interval: '1h' }, () => {}).start();
await until(async () => (await admin.singletons.list())[0]?.lastRunAt);
await admin.singletons.pause('report');
await admin.nodes.update('writer', { concurrency: 3 });
await admin.blobs.put(Buffer.from([0, 255, 128]), { filename: 'bytes.bin', metadata: { n: 1 }, expiresIn: FOREVER });
const { token } = await admin.tokens.create({ name: 'fixture', role: 'viewer' });

await saveAndExit(`format-${FORMAT_VERSION}`, { token });
