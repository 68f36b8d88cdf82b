// Writes the fixture of sealed.ts: `tsx test/storage/write-sealed.ts`. A released fixture is never rewritten.
import { createAdmin, createPool, createSingleton, createWorker } from 'drovermq';
import { FOREVER, RICH } from './definitions.js';
import { defineOrder, echo, FIXTURE, META, NEWER, nodes, note, OLDER, resumable, row } from './sealed.js';
import { admin, client, options, saveAndExit, store, until } from './writer.js';

const [older, newer] = [[OLDER], [NEWER, OLDER]].map((secrets) => ({ ...options, encryption: { secrets } }));
const [before, after] = [createAdmin(older), createAdmin(newer)];
const order = defineOrder(true);
const tasks = [echo, resumable, row, nodes, order];

let worker = createWorker({ ...older, tasks });
await worker.start();
await store('retrying', 'retrying', before.producer.enqueue(resumable));
await store('calling', 'suspended', before.producer.enqueue(order, 'wait'));
await store('owing', 'failed', before.producer.enqueue(order, 'fail'));
const run = await store('nodes', 'suspended', before.producer.enqueue(nodes));
await until(async () => (await client.keys('*:{notes}:prioritized')).length);
await worker.stop();
await before.producer.signal(run, 'first', 'older');
const completed = await before.producer.enqueue(echo, RICH, { meta: META, keepResult: FOREVER });

const pool = createPool({
  name: 'printer',
  module: new URL('../encryption/fixtures/printer.js', import.meta.url),
  size: 1,
});
worker = createWorker({ ...newer, tasks, pools: [pool] });
await worker.start();
await store('completed', 'completed', completed);
await until(async () => JSON.stringify(await after.producer.data(run)).includes('older'));
await store('cancelled', 'cancelled', after.producer.enqueue(order, 'cancel'));
await store('fan-out', 'completed', before.producer.fanOut(row, [1, 0], { keepResult: FOREVER }));
const printing = { lines: ['x'.repeat(3000), 'end'], stderr: 'warning' };
await store('printed', 'completed', after.producer.enqueue('print', printing, { queue: 'printing' }));
await worker.stop();
await after.producer.signal(run, 'second', 'newer');

// Cancelled by a client without the secret, which leaves `onSettled` as a hand-off.
const abandoned = await after.producer.fanOut(row, [1], { meta: META, onSettled: note });
await admin.producer.dequeue(abandoned);
await until(async () => (await client.zrangebyscore('stored:own:{sealed}:outbox', '-inf', '(0')).length);

const schedule = await before.producer.enqueueEvery(FOREVER, echo, RICH, { meta: META });
await after.blobs.put('content', { filename: 'report.txt', metadata: { user: 7 }, expiresIn: FOREVER });
const singleton = createSingleton({ ...older, name: 'report', interval: '1h' }, () =>
  Promise.reject(new Error('late')),
);
await singleton.start();
await until(async () => (await after.singletons.list()).some(({ lastError }) => lastError));
await singleton.stop();
await saveAndExit(FIXTURE, { abandoned, schedule });
