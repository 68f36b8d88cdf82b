import { idSuffix, randomId, shardOf } from '../data/ids.js';
import type { EnqueueOptions } from './producer.js';
import { checkQueueRef, queueName } from '../definitions/queue.js';
import { isTask, type AnyTask } from '../definitions/task.js';
import { checkKey, checkOptions, invalid } from '../errors/validate.js';

/** Which of its keys picks a task's shard. A burst gathers in one shard, and its task moves to that of its key when due. */
export function affinityOf<Key>(debounce?: Key, key?: Key, unique?: Key): Key | undefined {
  return debounce ?? key ?? unique;
}

/** `producer.newId`. `shardsOf` tells how many shards a queue has that is known only by name. */
export function newTaskId(
  task: AnyTask | string,
  options: Pick<EnqueueOptions, 'queue' | 'key' | 'unique' | 'debounce'> = {},
  shardsOf?: (queue: string) => number | undefined,
): string {
  checkOptions(options, ['queue', 'key', 'unique', 'debounce'], 'the options of newId');
  if (typeof task !== 'string' && !isTask(task)) throw invalid('task', 'a task definition or a name', task);
  const queue = checkQueueRef(options.queue ?? (typeof task === 'string' ? undefined : task.queue), 'queue');
  const shards = typeof queue === 'string' ? (shardsOf?.(queue) ?? 1) : queue.shards;
  const affinity = affinityOf(options.debounce?.key, options.key, options.unique?.key);
  const shard =
    affinity === undefined ? Math.floor(Math.random() * shards) : shardOf(checkKey(affinity, 'key'), shards);
  return randomId(idSuffix(queueName(queue), shard));
}
