import { parseId } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { familyOf } from './child-ids.js';

/** Where a fan-out is. Its task and its head are in `home`, and every shard of the queue has a book named `family`. */
export interface FanOutPlace {
  id: string;
  family: string;
  queue: StoredQueue;
  home: Shard;
}

export function placeIn(queue: StoredQueue, id: string): FanOutPlace {
  return { id, family: familyOf(id), queue, home: queue.shards[parseId(id)?.shard ?? 0] ?? queue.shards[0] };
}

/** Where the fan-out with this id would be. */
export async function locateFanOut(engine: Engine, id: string): Promise<FanOutPlace | undefined> {
  const address = parseId(id)?.kind === 'task' ? await engine.queues.locate(id) : undefined;
  const queue = address && engine.queues.lastSeen(address.shard.queue);
  return queue && placeIn(queue, id);
}
