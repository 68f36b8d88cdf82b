// Writes the fixture of edited inputs: `tsx test/storage/write-edits.ts`. A released fixture is never rewritten.
import { createWorker } from 'drovermq';
import { FIXTURE, picky } from './edits.js';
import { admin, client, options, producer, saveAndExit, store } from './writer.js';

await client.set(`${options.namespace}:fleet:{${options.namespace}}:format`, '1');
const worker = createWorker({ ...options, tasks: [picky] });
await worker.start();
const id = await store('edited', 'failed', producer.enqueue(picky, new Date(5)));
await admin.tasks.retry(id, { input: 'wrong' });
await store('edited', 'failed', id);
await worker.stop();
await saveAndExit(FIXTURE, {});
