// Writes the fixture of limits.ts: `tsx test/storage/write-limits.ts`. A released fixture is never rewritten.
import { setKeyHold, setQueueHold, steerSharedLimit } from '@drover/engine';
import { createWorker } from 'drovermq';
import { A_CENTURY, call, FIXTURE, mail, sync, TENANT } from './limits.js';
import { admin, client, engine, options, producer, saveAndExit, store, until } from './writer.js';

// The fixture is of a worker that died while it ran one task, with others in line behind it.
const hanging = call.implement(() => new Promise(() => {}));
await createWorker({ ...options, tasks: [hanging, mail, sync] }).start();
await admin.sharedLimits.update('api', { concurrency: 1 });
await store('running', 'running', producer.enqueue(call, 'running'));
await store('first', 'waiting', producer.enqueue(call, 'first'));
await store('second', 'waiting', producer.enqueue(call, 'second'));
await until(async () => (await admin.sharedLimits.get('api'))?.waiting === 2);

await steerSharedLimit(engine, 'api', { hold: A_CENTURY });
await setQueueHold(engine, (await engine.queues.resolve('mail')).shards, A_CENTURY);
const [shard] = (await engine.queues.resolve(TENANT.queue)).shards;
await setKeyHold(engine, shard, `${TENANT.group}\n${TENANT.key}`, A_CENTURY);
await store('mail', 'waiting', producer.enqueue(mail));
await store('sync', 'waiting', producer.enqueue(sync));
// Its permit has lapsed, by any clock.
const permits = `${options.namespace}:limit:{api}:permits`;
await client.zadd(permits, 0, ...(await client.zrange(permits, '0', '-1')));
await saveAndExit(FIXTURE, {});
