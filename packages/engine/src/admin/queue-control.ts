import { defineQueue } from '@drover/core';
import type { Engine } from '../engine.js';
import { keysOfShard, redisKey } from '../layout/keys.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { script } from '../scripts/script.js';

const pause = script<boolean>('admin/pause');
const forget = script<boolean | 'more'>('admin/forget');

export async function setPaused(engine: Engine, { shards }: StoredQueue, paused: boolean): Promise<void> {
  await Promise.all(
    shards.map(async (shard) => {
      let more = await engine.run(pause, shard, { paused });
      while (more) more = await engine.run(pause, shard, {});
    }),
  );
}

/** Deletes an empty queue's keys and unregisters it. If it holds anything it stays registered, and the answer is false. */
export async function forgetQueue(engine: Engine, queue: StoredQueue): Promise<boolean> {
  const forgetShard = async (shard: Shard): Promise<boolean> => {
    const answer = await engine.run(forget, shard, { keys: keysOfShard(shard) });
    return answer === 'more' ? forgetShard(shard) : answer;
  };
  const forgetShards = async () => (await Promise.all(queue.shards.map(forgetShard))).every(Boolean);
  if (!(await forgetShards())) return false;
  await engine.queues.remove(queue.name);
  // A task that came between those two steps would be in a queue that nobody can find.
  if (await forgetShards()) return true;
  await engine.queues.register(defineQueue(queue.location));
  return false;
}

/** Forgets which tasks workers have served on a queue. */
export async function forgetCatalog(engine: Engine, queue: string): Promise<void> {
  const key = redisKey(engine.fleet, 'catalog');
  await engine.connection.send(async (client) => {
    const fields = (await client.hkeys(key)).filter((field) => (JSON.parse(field) as string[])[0] === queue);
    if (fields.length > 0) await client.hdel(key, ...fields);
  });
}
