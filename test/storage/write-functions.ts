// Writes the fixture of functions.ts: `tsx test/storage/write-functions.ts`. A released fixture is never rewritten.
import { HandOffRelay } from '@drover/engine';
import { createWorker, type InputOf } from 'drovermq';
import { defineArticle, FIXTURE, vote } from './functions.js';
import { client, options, producer, saveAndExit, store, until } from './writer.js';

const article = defineArticle(true);
const worker = createWorker({ ...options, tasks: [article] });
await worker.start();

const isAt = (id: string, path: string) => until(async () => (await producer.get(id))?.position?.includes(path));
async function begin(input: InputOf<typeof article>) {
  const id = await producer.enqueue(article, input);
  await isAt(id, 'start');
  await producer.signal(id, 'approval', 'go');
  return id;
}

const [waiting, calling, completed] = [await begin('plain'), await begin('calling'), await begin('plain')];
await Promise.all([isAt(waiting, 'approval'), isAt(calling, 'upload'), isAt(completed, 'approval')]);
await producer.signal(completed, 'approval', 'editor');
await store('waiting', 'suspended', waiting);
await store('calling', 'suspended', calling);
await store('completed', 'completed', completed);
await store('failed', 'failed', begin('failing'));
await store('owing', 'failed', begin('owing'));
await until(async () => (await client.keys('*:{uploads}:prioritized')).length);
await worker.stop();

// As if the worker that moved a run to its key's shard had died before it passed on the run's signal.
HandOffRelay.prototype.relay = async () => {};
const votes: string[] = [];
for (let tenant = 0; tenant < 6; tenant++) {
  votes.push(await producer.enqueue('vote', tenant, { queue: vote.queue }));
  await producer.signal(votes[tenant]!, 'vote', tenant, { idempotencyKey: 'click' });
}
const mover = createWorker({ ...options, tasks: [vote] });
await mover.start();
for (const id of votes) await until(async () => /completed|suspended/.test((await producer.get(id))!.state));
await mover.stop();
await saveAndExit(FIXTURE, { votes });
