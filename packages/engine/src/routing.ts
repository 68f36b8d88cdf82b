import { randomInt } from 'node:crypto';
import { affinityOf, DroverError, parseId, shardOf } from '@drover/core';
import type { Shard, StoredQueue } from './layout.js';
import type { NewTask } from './new-task.js';

/** What add.lua answers in place of an id, for a task that has a `unique` key and came without its own. */
export const NEEDS_KEY = 'needs-key';

const turns = new WeakMap<StoredQueue, number>();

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
  if (shards.length === 1) return byId;

  checkUniqueFitsKey(name, task);
  const affinity = affinityOf(task.debounce, task.key, task.unique?.key);
  if (affinity === undefined) return byId ?? (task.spreads ? nextShard(queue) : undefined);
  const index = shardOf(affinity, shards.length);
  task.mayMove = task.key === undefined || shardOf(task.key, shards.length) !== index;
  return shards[index];
}

/** For a sharded queue, where a task lives in the shard of its key, and no shard sees another's unique keys. */
export function checkUniqueFitsKey(queue: string, { name, key, unique }: NewTask): void {
  if (key === undefined || !unique || unique.key === key || unique.key.startsWith(`${key}:`)) return;
  throw uniqueAcrossShards(queue, name, 'Make unique.key the task\'s key, or begin it with that key and ":".');
}

export function needsKey(queue: string, task: string): DroverError {
  return uniqueAcrossShards(queue, task, 'Pass the key option too, and begin unique.key with that key and ":".');
}

function uniqueAcrossShards(queue: string, task: string, remedy: string): DroverError {
  const reason = `Task "${task}" has a key and queue "${queue}" is sharded, so tasks with different keys are in different shards, and cannot share a unique key.`;
  return new DroverError('INVALID_ARGUMENT', `${reason} ${remedy} Or use a queue without shards.`);
}

function nextShard(queue: StoredQueue): Shard | undefined {
  const turn = (turns.get(queue) ?? randomInt(queue.shards.length)) + 1;
  turns.set(queue, turn);
  return queue.shards[turn % queue.shards.length];
}
