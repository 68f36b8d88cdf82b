// Writes the fixture of early-ends.ts: `tsx test/storage/write-early-ends.ts`. A released fixture is never rewritten.
import { createWorker } from 'drovermq';
import { FIXTURE, offer, quote } from './early-ends.js';
import { dumpKeys, loadKeys } from './snapshot.js';
import { client, options, producer, saveAndExit, store, until } from './writer.js';

const first = createWorker({ ...options, tasks: [offer] });
await first.start();
const id = await store('undone', 'suspended', producer.enqueue(offer));
const beforeCall = await dumpKeys(client);
await producer.signal(id, 'start');
await until(async () => (await client.keys('*:{quotes}:prioritized')).length);
await first.stop();

// As after a failover that undid the call and left the child.
const isOfRun = ([, key]: string[]) => key!.includes('{offers}');
const others = (await dumpKeys(client)).filter((command) => !isOfRun(command));
await loadKeys(client, [...others, ...beforeCall.filter(isOfRun)]);

const second = createWorker({ ...options, tasks: [offer, quote] });
await second.start();
await until(() => client.hexists(`${options.namespace}:{offers}:${id}`, 'j:early:0:quote'));
await store('undone', 'suspended', id);
await second.stop();
await saveAndExit(FIXTURE, {});
