import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';

/** Whether any queue holds something for another, such as a call or a child's end, that has yet to be relayed. */
export async function hasUnrelayedEntries(engine: Engine): Promise<boolean> {
  const shards = (await engine.queues.list()).flatMap((queue) => queue.shards);
  const found = await Promise.all(
    shards.map((shard) => engine.connection.send((client) => client.exists(redisKey(shard, 'handOffs')))),
  );
  return found.includes(1);
}
