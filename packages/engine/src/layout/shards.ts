import { DroverError, idSuffix, queueTag, type QueueDefinition } from '@drover/core';
import slotOf from 'cluster-key-slot';
import type { Prefixes } from './keys.js';

/** Where a queue lives. It never changes while the queue exists. */
export type QueueLocation = Pick<QueueDefinition, 'name' | 'shards' | 'bullmq'>;

/** One BullMQ queue, and Drover's own keys beside it. An unsharded queue has one. */
export interface Shard extends Prefixes {
  readonly queue: string;
  readonly index: number;
  /** How many shards the queue has. */
  readonly count: number;
  /** What a stock client needs to open it. */
  readonly bullmq: { readonly prefix: string; readonly name: string };
  /** How the ids of its tasks end. */
  readonly idSuffix: string;
  /** How the ids of the whole queue's tasks end. */
  readonly queueTag: string;
  /** Whether it was a BullMQ queue first. */
  readonly isAdopted: boolean;
}

export interface StoredQueue {
  readonly name: string;
  readonly location: QueueLocation;
  readonly shards: readonly [Shard, ...Shard[]];
}

/** Where a task is: its shard, and its id as BullMQ knows it. */
export interface TaskAddress {
  readonly shard: Shard;
  readonly jobId: string;
}

export const SLOTS = 16_384;
const SLOT_TOLERANCE = 16;

export function layOut(namespace: string, location: QueueLocation, isCluster: boolean): StoredQueue {
  const { name, shards: count } = location;
  const common = { queue: name, count, queueTag: queueTag(name), isAdopted: location.bullmq !== undefined };
  const shards = Array.from({ length: count }, (_, index): Shard => {
    const tag = shardTag(name, index, count);
    const bullmq = location.bullmq ?? { prefix: namespace, name: `{${tag}}` };
    const base = `${bullmq.prefix}:${bullmq.name}:`;
    const own = location.bullmq ? adoptedPrefix(namespace, name, base, isCluster) : `${namespace}:own:{${tag}}:`;
    return { ...common, index, bullmq, base, own, idSuffix: idSuffix(name, index) };
  });
  return { name, location, shards: shards as [Shard, ...Shard[]] };
}

/** Whether Drover made its id, for whichever shard. As in queues/lua/queue.lua. */
export function isOurs({ shard, jobId }: TaskAddress): boolean {
  return jobId.length === 36 && jobId.endsWith(shard.queueTag);
}

/** The id that users see: a task's as it is, and that of another client's job as `queue:jobId`. */
export function publicId(address: TaskAddress): string {
  const { shard, jobId } = address;
  if (isOurs(address)) return jobId;
  return `${shard.queue}${shard.index > 0 ? `#${shard.index}` : ''}:${jobId}`;
}

/** Shards stand evenly round the ring of hash slots, so equal ranges of slots get equal numbers of them. */
function shardTag(queue: string, index: number, count: number): string {
  if (index === 0) return queue;
  const ideal = slotOf(queue) + Math.round((index * SLOTS) / count);
  for (let salt = 0; ; salt++) {
    const tag = `${queue}#${index}.${salt}`;
    if ((slotOf(tag) - ideal + 2 * SLOTS + SLOT_TOLERANCE) % SLOTS <= 2 * SLOT_TOLERANCE) return tag;
  }
}

function adoptedPrefix(namespace: string, queue: string, base: string, isCluster: boolean): string {
  const tag = /^[^{]*\{([^}]+)\}/.exec(base)?.[1];
  if (tag === undefined && isCluster) {
    const message = `Queue "${queue}" adopts a BullMQ queue with no hash tag, which cannot work on Redis Cluster. Its prefix or name needs one, as in "{bull}".`;
    throw new DroverError('INVALID_ARGUMENT', message);
  }
  return `${namespace}:adopted:${queue}:{${tag ?? queue}}:`;
}
