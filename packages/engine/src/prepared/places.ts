import { isPinnedId } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Prefixes } from '../layout/keys.js';
import type { Shard, StoredQueue } from '../layout/shards.js';

/** An id does not name its queue. Until that exists, the fleet holds the keys that its shard would. */
export function beforeAnyQueue({ fleet }: Engine): Prefixes {
  return { base: fleet.base, own: fleet.base };
}

/** The shards that the record with this id may go to. There are none while its queue does not exist. */
export async function shardsFor(engine: Engine, id: string): Promise<readonly Shard[]> {
  const home = (await engine.queues.locate(id))?.shard;
  if (!home) return [];
  return home.count === 1 || isPinnedId(id) ? [home] : (engine.queues.lastSeen(home.queue) as StoredQueue).shards;
}
