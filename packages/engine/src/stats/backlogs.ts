import type { Engine } from '../engine.js';
import { layOut, type QueueLocation } from '../layout/shards.js';
import { script } from '../scripts/script.js';

// A sweep notes its shard's backlog. These are for the queues that nobody may be sweeping.

const takeTurn = script<string[]>('stats/take-turn');
const sample = script('stats/sample');

/** Every queue, for the first node that asks in each `period`. The others get none. */
export async function takeBacklogTurn(engine: Engine, period: number): Promise<QueueLocation[]> {
  const entries = await engine.errands.run(takeTurn, engine.fleet, { period });
  return entries.map((json) => JSON.parse(json) as QueueLocation);
}

export async function noteBacklog(engine: Engine, queue: QueueLocation): Promise<void> {
  const { shards } = layOut(engine.namespace, queue, engine.connection.client.isCluster);
  await Promise.all(shards.map((shard) => engine.errands.run(sample, shard, {})));
}
