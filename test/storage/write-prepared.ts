// Writes the fixture of prepared tasks: `tsx test/storage/write-prepared.ts`. A released fixture is never rewritten.
import { createProducer, openRelayPort } from 'drovermq';
import { encryption, FIXTURE, INPUT, OUTBOX, post, unserved } from './prepared.js';
import { admin, client, options, producer, saveAndExit, store } from './writer.js';

const meta = { by: 'ann' };
const limits = { attempts: 2, backoff: '1s', timeout: '1m', priority: -1, expiresIn: '1h', keepResult: '1h' };
const unsent = [
  await producer.prepare(post, INPUT, { meta, ...limits, delay: 1, unique: { key: 'Zoë:\0%', for: '1h' } }),
  await producer.prepare('post', INPUT, { meta, queue: 'post', attempts: 2, at: new Date(5) }),
  await producer.prepare(post, INPUT, { meta, debounce: { key: 'burst', wait: 1 }, id: producer.newId(post) }),
  await createProducer({ ...options, encryption }).prepare(post, INPUT, { meta }),
];

const early = await producer.prepare(unserved);
await producer.dequeue(early.id);
await store('holder', 'waiting', producer.enqueue(unserved, 1, { unique: { key: 'k' } }));
const [dequeued, forgotten, relayed] = [
  await producer.prepare(unserved),
  await producer.prepare(unserved),
  await producer.prepare(unserved),
];
const absorbed = await producer.prepare(unserved, 2, { unique: { key: 'k' } });
await producer.dequeue(dequeued.id);
const port = openRelayPort(producer, OUTBOX);
await port.begin().send([forgotten, relayed, absorbed].map(({ record }) => ({ record, age: 0 })));
await port.forget([forgotten.id, absorbed.id]);
// As if it had run long ago.
await admin.tasks.delete(relayed.id);
await client.del(await client.keys('*:arrivals:*'));
await saveAndExit(FIXTURE, { unsent, early, dequeued, relayed, absorbed });
