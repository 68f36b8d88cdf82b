// Writes the fixture of waits.ts: `tsx test/storage/write-waits.ts`. A released fixture is never rewritten.
import { HandOffRelay } from '@drover/engine';
import { createWorker } from 'drovermq';
import { FIXTURE, panel, release } from './waits.js';
import { options, producer, saveAndExit, store, until } from './writer.js';

// As if the worker had died before it passed the calls on.
HandOffRelay.prototype.relay = async () => {};

const worker = createWorker({ ...options, tasks: [panel, release] });
await worker.start();
const id = await store('panel', 'suspended', producer.enqueue(panel));
await producer.signal(id, 'vote', 'first', { idempotencyKey: 'ann' });
await until(async () => (await producer.data(panel, id))?.votes.length);
await store('panel', 'suspended', id);
await store('release', 'suspended', producer.enqueue(release, undefined, { meta: { by: 'ann' } }));
await worker.stop();
await saveAndExit(FIXTURE, { startedAt: (await producer.get(id))?.startedAt });
