// Writes the fixture of which task names have a shared limit: `tsx test/storage/write-limited-names.ts`.
// A released fixture is never rewritten.
import { createWorker } from 'drovermq';
import { call } from './limits.js';
import { options, producer, saveAndExit, store } from './writer.js';

// The tasks come after the worker has gone, so they are in no line, and only the queue's settings tie them to the limit.
const worker = createWorker({ ...options, tasks: [call.implement((label) => label)] });
await worker.start();
await worker.stop();
for (const label of ['first', 'second', 'third']) await store(label, 'waiting', producer.enqueue(call, label));
await saveAndExit('format-2-limited-names', {});
