// Writes the fixture of fan-outs.ts: `tsx test/storage/write-fan-outs.ts`. A released fixture is never rewritten.
import { deferred } from '@drover/core';
import { Engine } from '@drover/engine';
import { createWorker, type DroverError } from 'drovermq';
import { defineDone, defineRow, FIXTURE } from './fan-outs.js';
import { admin, client, options, producer, saveAndExit, store, until } from './writer.js';

const [row, onSettled] = [defineRow(true), defineDone()];
// A fixture is loaded long after it was written.
const kept = { onSettled, keepResult: '36500d' };
const named = (name: string) => ({ ...kept, meta: { name } });
const worker = createWorker({ ...options, tasks: [row, onSettled] });
await worker.start();
await store('completed', 'completed', producer.fanOut(row, [0, 1, 2, 3], named('completed')));
await until(() => admin.tasks.count({ task: 'done', state: 'completed' }));

// As if each worker had died before it could carry home the ends of the children that had moved.
const run: Function = Reflect.get(Engine.prototype, 'run');
Engine.prototype.run = function (...args) {
  return 'gone' in args[2] ? Promise.reject(new Error('Cut short')) : run.apply(this, args);
};
const strayed = await producer.fanOut('row', [2, 2, 3, 3], { ...named('strayed'), queue: row.queue });
await until(async () => (await admin.tasks.count({ parent: strayed, state: 'completed' })) === 4);
await worker.stop();
await store('strayed', 'suspended', strayed);
await until(async () => (await client.keys('*:fan-out-strays:*')).length);

await store('waiting', 'suspended', producer.fanOut(row, [4, 5, 6], named('waiting')));
const refused = producer.fanOut(row, [7, (() => {}) as never], named('failed'));
await store(
  'failed',
  'failed',
  refused.catch((error: DroverError) => error.id!),
);
const cancelled = await producer.fanOut(row, [8, 9], named('cancelled'));
await producer.dequeue(cancelled);
await store('cancelled', 'cancelled', cancelled);

const written = deferred<string[]>();
async function* stalling() {
  yield 10;
  await new Promise(() => {});
}
void producer.fanOut(row, stalling(), { ...named('writing'), onBatch: written.resolve });
await store('writing', 'suspended', (await producer.get((await written.promise)[0]!))!.parentId!);
await saveAndExit(FIXTURE, {});
