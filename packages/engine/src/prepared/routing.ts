import { affinityOf, hasCode, isPinnedId, type DroverError, type QueueRef, type TaskRecord } from '@drover/core';
import type { Engine } from '../engine.js';
import type { NewTask } from '../enqueue/new-task.js';
import { requiredShard } from '../enqueue/routing.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import type { Delivery } from './delivery.js';

/** Registers the records' queue and sorts them by shard. It refuses those that fit in none. */
export async function route(engine: Engine, deliveries: Delivery[]): Promise<Map<Shard, Delivery[]>> {
  const queues = new Map<QueueRef, StoredQueue | DroverError>();
  // A definition first, since it may move a queue that has only been named.
  const refs = new Set(deliveries.map(({ record }) => record.queue));
  for (const ref of [...refs].sort((a, b) => Number(typeof a === 'string') - Number(typeof b === 'string'))) {
    queues.set(ref, await resolve(engine, ref));
  }
  const routed = new Map<Shard, Delivery[]>();
  for (const delivery of deliveries) {
    try {
      const queue = queues.get(delivery.record.queue) as StoredQueue | DroverError;
      if (!('shards' in queue)) throw queue;
      const shard = shardOfRecord(queue, delivery.record);
      if (!routed.get(shard)?.push(delivery)) routed.set(shard, [delivery]);
    } catch (error) {
      delivery.outcome = { status: 'refused', error };
    }
  }
  return routed;
}

/** Resolves with an error that is the definition's fault, and rejects with any other. */
async function resolve({ queues }: Engine, ref: QueueRef): Promise<StoredQueue | DroverError> {
  try {
    return await queues.resolve(ref);
  } catch (error) {
    if (!hasCode(error, 'INCOMPATIBLE', 'INVALID_ARGUMENT')) throw error;
    // An unfit server or address gives the same codes, and may have been mended just now.
    await queues.checkCompatibility();
    return queues.resolve(ref).catch((again: unknown) => {
      if (hasCode(again, error.code)) return again;
      throw again;
    });
  }
}

/** Always the same shard, so that a record which is sent again meets its first copy. */
function shardOfRecord(queue: StoredQueue, { id, task }: TaskRecord): Shard {
  const { shards } = queue;
  if (shards.length === 1 && id.startsWith('00', 26)) return shards[0];
  const routed: NewTask = { ...task, id };
  const required = requiredShard(queue, routed) as Shard;
  if (routed.mayMove) (task as NewTask).mayMove = true;
  const isFree = !isPinnedId(id) && !task.id && affinityOf(task.debounce, task.key, task.unique?.key) === undefined;
  return isFree ? (shards[Number.parseInt(id.slice(0, 6), 16) % shards.length] as Shard) : required;
}
