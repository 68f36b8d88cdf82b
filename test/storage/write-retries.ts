// Writes the fixture of retries.ts: `tsx test/storage/write-retries.ts`. A released fixture is never rewritten.
import { createWorker } from 'drovermq';
import { definePost, FIXTURE } from './retries.js';
import { admin, options, producer, saveAndExit, store } from './writer.js';

const post = definePost(true);
const worker = createWorker({ ...options, tasks: [post] });
await worker.start();
await store('failed', 'failed', producer.enqueue(post));
const goesOn = await store('goesOn', 'failed', producer.enqueue(post));
const startsOver = await store('startsOver', 'failed', producer.enqueue(post));
await worker.stop();

await admin.tasks.retryStep(goesOn);
await admin.tasks.retry(startsOver);
await store('goesOn', 'waiting', goesOn);
await store('startsOver', 'waiting', startsOver);
await saveAndExit(FIXTURE, {});
