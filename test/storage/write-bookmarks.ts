// Writes the fixture of bookmarks.ts: `tsx test/storage/write-bookmarks.ts`. A released fixture is never rewritten.
import { createWorker } from 'drovermq';
import { dispatch, FIXTURE, PARCELS } from './bookmarks.js';
import { client, options, producer, saveAndExit, store, until } from './writer.js';

const worker = createWorker({ ...options, tasks: [dispatch] });
await worker.start();
const id = await store('wide', 'suspended', producer.enqueue(dispatch, PARCELS));
await producer.signal(id, 'paid');
await producer.signal(id, 'start');
await until(async () => (await client.keys('*:{scales}:prioritized')).length);
await store('wide', 'suspended', id);
await worker.stop();
await saveAndExit(FIXTURE, {});
