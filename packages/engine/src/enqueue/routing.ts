import { randomInt } from 'node:crypto';
import { performance } from 'node:perf_hooks';
import { affinityOf, checkUniqueFitsKey, DroverError, parseId, shardOf, type QueueRef } from '@drover/core';
import type { Shard, StoredQueue } from '../layout/shards.js';
import type { NewTask } from './new-task.js';

/** Where a sharded queue's next task goes, if any shard will do. */
interface Turn {
  index: number;
  /** How many more may join the batch that has this turn. */
  room: number;
  unlimitedUntil: number;
}

/** For how long a reply vouches that its queue has no limits. */
const UNLIMITED_FOR = 1000;

/**
 * Picks each task's shard. Unbound tasks go to the shards in turn, a batch at a time. But a queue's limits are divided among
 * its shards, and a backlog must be too: so they go one by one, unless Redis has just said that the queue has none.
 */
export class Router {
  private readonly turns = new Map<string, Turn>();

  constructor(private readonly batchSize: number) {}

  shardFor(queue: StoredQueue, ref: QueueRef, task: NewTask): Shard {
    return requiredShard(queue, task) ?? this.shardInTurn(queue, ref);
  }

  endBatches(): void {
    for (const turn of this.turns.values()) turn.room = 0;
  }

  noteLimits(queue: string, isLimited: boolean | undefined): void {
    const turn = this.turns.get(queue);
    if (turn) turn.unlimitedUntil = isLimited ? 0 : performance.now() + UNLIMITED_FOR;
  }

  private shardInTurn({ name, shards }: StoredQueue, ref: QueueRef): Shard {
    let turn = this.turns.get(name);
    if (!turn) this.turns.set(name, (turn = { index: randomInt(shards.length), room: 0, unlimitedUntil: 0 }));
    if (turn.room-- === 0) {
      turn.index++;
      // Redis may not know the limits of a definition yet.
      const hasLimits = typeof ref !== 'string' && (ref.rateLimit || ref.concurrency);
      turn.room = hasLimits || performance.now() > turn.unlimitedUntil ? 0 : this.batchSize - 1;
    }
    return shards[turn.index % shards.length] as Shard;
  }
}

/**
 * The shard that a task must go to, or undefined if any will do. It notes on the task whether a worker may have to move it.
 * A key outranks the shard in a chosen id: `findTask` looks further if a task is not where its id says.
 */
export function requiredShard(queue: StoredQueue, task: NewTask): Shard | undefined {
  const { shards, name } = queue;
  const byId = task.id === undefined ? undefined : shards[parseId(task.id)?.shard ?? 0];
  if (task.id !== undefined && !byId) {
    const message = `id names a shard that queue "${name}" does not have. Take it from producer.newId, with the definition of the queue that is in use.`;
    throw new DroverError('INVALID_ARGUMENT', message);
  }
  if (shards.length === 1) return shards[0];

  checkUniqueFitsKey(name, task);
  const affinity = affinityOf(task.debounce, task.key, task.unique?.key);
  if (affinity === undefined) return byId;
  const index = shardOf(affinity, shards.length);
  task.mayMove = task.key === undefined || shardOf(task.key, shards.length) !== index;
  return shards[index];
}
