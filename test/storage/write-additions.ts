// Writes the fixture of additions.ts: `tsx test/storage/write-additions.ts`. A released fixture is never rewritten.
// Run it with the clock set back by years: the tests take its times to be long past.
import { shardOf, toMillis } from '@drover/core';
import { listNodes, sendHeartbeat } from '@drover/engine';
import { Queue } from 'bullmq';
import { Queue as Queue5 } from 'bullmq5';
import { createWorker, PermanentError, type Middleware } from 'drovermq';
import { BULKY, BYTES, CRON, FAR_OFF, FIXTURE, gather, measure, mixed, order, pack } from './additions.js';
import { paused, perKey, perQueue, sized, versioned } from './additions.js';
import { echo, flow, FOREVER, NAMESPACE, sharded } from './definitions.js';
import { admin, client, engine, options, producer, saveAndExit, store, until } from './writer.js';

/** What the next turn of a run meets, by its id. */
const mishaps = new Map<string, Error>();
const meetMishap: Middleware = (ctx, next) => (mishaps.has(ctx.id) ? Promise.reject(mishaps.get(ctx.id)) : next());
const worker = createWorker({
  ...options,
  tasks: [echo, gather, flow, order, versioned(1), perKey, perQueue, sized, measure, mixed],
  middleware: [meetMishap],
  lease: '1s',
});
await worker.start();
const connection = { url: options.redis };
const own = (queue: string, key: string) => `${NAMESPACE}:own:{${queue}}:${key}`;
const holds = (pattern: string) => until(async () => (await client.keys(pattern)).length);

// Errors.
await store('inner errors', 'retrying', producer.enqueue(gather));
const refusal = Object.assign(new TypeError('refused', { cause: new Error('quota') }), { status: 429, sent: 1n });
await store('error as data', 'completed', producer.enqueue(echo, { refusal }));

// Workflow runs.
await store('parsed input', 'suspended', producer.enqueue(order, { awaits: 'signal' }));
await store('unchanged input', 'suspended', producer.enqueue(order, { ref: 'given', awaits: 'signal' }));
const hooked = { awaits: 'signal', hook: 'http://localhost/' } as const;
await store('input with a URL', 'suspended', producer.enqueue(order, hooked));
await store('partial input', 'suspended', producer.enqueue(order, { ...hooked, courier: 'post' }));
await store('stuck child', 'failed', producer.enqueue(order, { awaits: 'stuck' }));

async function upset(name: string, awaits: 'signal' | 'pack' | 'stuck', mishap: Error) {
  const id = await store(name, 'suspended', producer.enqueue(order, { ref: name, awaits }, { backoff: FOREVER }));
  mishaps.set(id, mishap);
  return id;
}

async function storeWoken(name: string, state: string, awaits: 'signal' | 'pack' | 'stuck', mishap: Error) {
  const id = await upset(name, awaits, mishap);
  await producer.signal(id, 'go');
  return store(name, state, id);
}

const shut = new PermanentError('shut');
await storeWoken('set back', 'retrying', 'signal', new Error('down'));
await storeWoken('stopped', 'failed', 'pack', shut);
const cancelled = await upset('stopped when cancelled', 'signal', shut);
await producer.dequeue(cancelled);
await store('stopped when cancelled', 'cancelled', cancelled);
await admin.queues.pause('main');
const unaware = await storeWoken('stopped before its child', 'failed', 'stuck', shut);
await admin.queues.resume('main');
await until(async () => (await client.hget(`${NAMESPACE}:{orders}:${unaware}`, 'd.received')) === '2');

// Rate limits, and series. The series' key is not in its shard, and has used up its limit, so its task moves and waits.
const key = ['a', 'b', 'c'].find((key) => shardOf(key, sharded.shards) !== shardOf('name\nmoving', sharded.shards))!;
await producer.result(await producer.enqueue(perKey, key));
await producer.result(await producer.enqueue(perQueue));
const moving = await producer.enqueueEvery(FOREVER, perKey.name, key, {
  queue: sharded.name,
  name: 'moving',
  startAt: new Date(),
});
await holds('*:key-timers');
await store('moved', 'waiting', (await producer.get(moving))!.series!.lastTaskId!);
const twin = await producer.enqueueEvery(CRON, echo, { a: 1n, b: 2n }, FAR_OFF);

// Unique keys, a stand-in, and a client that waits for a result.
const timed = (key: string) => ({ unique: { key, for: FOREVER } });
const holder = await store('holder', 'waiting', producer.enqueue(pack, undefined, timed('held')));
const absorbed = producer.newId(pack);
await producer.enqueue(pack, undefined, { ...timed('held'), id: absorbed });
const removed = await producer.enqueue(pack, undefined, timed('removed'));
await new Queue('{packing}', { prefix: NAMESPACE, connection }).remove(removed);
void producer.result(holder);
await holds(own('packing', 'results:*'));

// Retention.
await admin.queues.update('sized', { keep: { failed: { age: FOREVER, bytes: BYTES } } });
for (const [state, input] of Object.entries({ completed: BULKY, failed: `fail${BULKY}` })) {
  for (const age of ['older', 'newer']) await store(`${age} ${state}`, state, producer.enqueue(sized, input));
  await until(async () => (await client.hlen(own('sized', `sizes:${state}`))) === 2);
}
const { selection } = await admin.tasks.bulk('delete', { queue: 'sized', state: 'failed' }, { dryRun: true });

await client.config('SET', 'maxmemory', '20mb');
const outcome = await store('outcome', 'completed', producer.enqueue(measure, 'x'.repeat(3_000_000)));
await producer.result(await producer.enqueue(measure, ''));
await until(async () => !(await client.exists(`${NAMESPACE}:{default}:${outcome}`)));
await client.config('SET', 'maxmemory', '0');

// Adopted queues.
await store('own completed', 'completed', producer.enqueue(mixed, 'fine'));
await store('own failed', 'failed', producer.enqueue(mixed, 'fail'));
// The second one's rule removes the first, and leaves a cursor.
for (const jobId of ['pushed-out', 'stock']) {
  await new Queue('mixed', { connection }).add('send', 'fine', { jobId, removeOnComplete: 1 });
  await store('stock', 'completed', `mixed:${jobId}`);
}
await until(async () => !(await producer.get('mixed:pushed-out')));
await holds('*:ours:completed');
await holds('*:ours:failed');

await admin.queues.create({ name: 'paused', bullmq: { prefix: 'bull', name: 'paused' } });
await new Queue5('paused', { connection }).add(paused.name, 1, { jobId: 'at-risk' });
await admin.queues.pause('paused');
await store('at risk', 'waiting', 'paused:at-risk');

// A node that lacks a run's version. Its report is sent again, with a pool that is down, so that it stays alive.
const unserved = await store('unserved', 'suspended', producer.enqueue(versioned(1)));
await worker.stop();
await producer.signal(unserved, 'go');
const successor = createWorker({ ...options, name: 'successor', tasks: [versioned(2)], scheduler: false });
await successor.start();
await holds(own('versions', 'unserved'));
const { id: _, alive, heartbeatAt, operatorConcurrency, hasOwnLimit, ...report } = (await listNodes(engine))[0]!;
await successor.stop();
await store('unserved', 'waiting', unserved);
const poolsDown = [{ name: 'images', queue: 'versions', tasks: ['resize'], reason: 'It could not load.' }];
await sendHeartbeat(engine, { ...report, host: 'host', poolsDown }, toMillis(FOREVER, 'FOREVER'));

await saveAndExit(FIXTURE, { key, moving, twin, absorbed, removed, selection });
