// Writes the fixture of recovery.test.ts: `tsx test/storage/write-recovery.ts`. A released fixture is never rewritten.
import { createWorker, defineTask } from 'drovermq';
import { NAMESPACE } from './definitions.js';
import { client, options, producer, saveAndExit, store, until } from './writer.js';

const hang = defineTask({ name: 'hang', run: (_: number) => new Promise(() => {}) });
const old = defineTask({ name: 'old', queue: 'mixed', run: () => {} });
const startWorker = (tasks: (typeof hang | typeof old)[]) =>
  createWorker({ ...options, tasks, concurrency: 12 }).start();

// Twelve suspects, of which six are running as a group.
const ids = await producer.enqueueMany(hang, [...Array(12).keys()]);
for (const id of ids) await client.hset(`${NAMESPACE}:{default}:${id}`, { ats: 2, 'd.lost': 2 });
await startWorker([hang]);
await until(() => client.hget(`${NAMESPACE}:{default}:${ids[0]}`, 'd.groups'));
await store('in a group', 'running', ids[0]!);
await store('left over', 'waiting', ids[11]!);

// A task at rest, which a second worker has looked at and does not know either.
const unserved = await producer.enqueue('added', 0, { queue: 'mixed' });
await startWorker([old]);
await until(async () => Number(await client.hget(`${NAMESPACE}:{mixed}:${unserved}`, 'd.bounces')) >= 3);
await startWorker([old]);
await until(() => client.exists(`${NAMESPACE}:own:{mixed}:roused`));
await store('unserved', 'waiting', unserved);

await saveAndExit('format-1-suspects-roused', {});
