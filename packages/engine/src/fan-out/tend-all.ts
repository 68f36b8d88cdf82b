import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import { placeIn } from './place.js';
import type { FanOutTender } from './tender.js';

/** Brings every fan-out up to date without waiting for its books to come due. Only a test's Redis has few enough. */
export async function tendAllFanOuts(engine: Engine, tender: FanOutTender): Promise<void> {
  for (const queue of await engine.queues.list()) {
    // Every shard has a book of each.
    const key = redisKey(queue.shards[0], 'fanOuts');
    const ids = await engine.connection.send((client) => client.zrange(key, 0, '-1'));
    await Promise.all(ids.map((id) => tender.tend(placeIn(queue, id), queue.shards)));
  }
}
