// Writes the fixture of functions.ts: `tsx test/storage/write-functions.ts`. A released fixture is never rewritten.
import { Engine } from '@drover/engine';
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

const votes: string[] = [];
async function moveVotes(isMoved: (id: string) => Promise<unknown>) {
  for (let n = 0; n < 8; n++) {
    const tenant = votes.length;
    votes.push(await producer.enqueue('vote', tenant, { queue: vote.queue }));
    await producer.signal(votes[tenant]!, 'vote', tenant, { idempotencyKey: 'click' });
  }
  const mover = createWorker({ ...options, tasks: [vote] });
  await mover.start();
  for (const id of votes) await until(async () => (await producer.get(id))?.state === 'completed' || isMoved(id));
  await mover.stop();
}
await moveVotes(async () => false);

// As if the worker had died after it had copied a run to its key's shard, and before the copy had the run's signal.
const run: Function = Reflect.get(Engine.prototype, 'run');
Engine.prototype.run = function (...args) {
  return 'messages' in args[2] ? Promise.reject(new Error('Cut short')) : run.apply(this, args);
};
await moveVotes(async (id) => {
  const copies = await client.keys(`*}:${id}`);
  return (await Promise.all(copies.map((key) => client.hget(key, 'd.movedTo')))).some(Boolean);
});
await saveAndExit(FIXTURE, { votes });
