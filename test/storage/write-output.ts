// Writes the fixture of tasks' output: `tsx test/storage/write-output.ts`. A released fixture is never rewritten.
import { createWorker } from 'drovermq';
import { chatty, drafting, FIXTURE, fleeting } from './output.js';
import { options, producer, saveAndExit, store } from './writer.js';

const worker = createWorker({ ...options, tasks: [chatty, drafting, fleeting] });
await worker.start();
await store('chatty', 'completed', producer.enqueue(chatty));
await store('drafting', 'suspended', producer.enqueue(drafting));
const removed = await producer.enqueue(fleeting);
let cursor;
for await (const event of producer.watch(removed)) if (event.type === 'output') cursor ??= event.cursor;
await worker.stop();
await saveAndExit(FIXTURE, { removed, cursor });
