// A prepared id says that it is one, and when it was made, since nothing in Redis does until its record arrives:
//
//     rrrrrrrr-tttt-8trr-9rrr-pKSSQQQQQQQQ
//
// `t` is the minute, modulo 2²⁰. `p` is three random bits and a last that is set if the task is sure to go to shard `SS`.
// That leaves 55 random bits for the ids of one minute and shard. engine/src/prepared/lua/minutes.lua reads `t` too.

import { idSuffix, parseId, PREPARED_VARIANT, randomId, shardOf } from '../data/ids.js';
import { queueName } from '../definitions/queue.js';
import { affinityOf } from '../enqueue/new-id.js';
import type { PreparedTask } from '../enqueue/sink.js';

const MINUTE = 60_000;
const MINUTES = 2 ** 20;
/** For how long after the minute of its `prepare` a task is expected. */
export const EXPECTED_FOR = 10 * MINUTE;
/** How far the clock of the process that prepared it may be ahead of this one's. */
const MINUTES_AHEAD = 5;

export function newPreparedId({ queue, task }: Pick<PreparedTask, 'queue' | 'task'>, now = Date.now()): string {
  // Only Redis knows how many shards a queue has that is given by name.
  const isPinned = typeof queue !== 'string';
  const shards = isPinned ? queue.shards : 1;
  const affinity = affinityOf(task.debounce, task.key, task.unique?.key);
  const shard = affinity === undefined ? Math.floor(Math.random() * shards) : shardOf(affinity, shards);
  const minute = (Math.floor(now / MINUTE) % MINUTES).toString(16).padStart(5, '0');
  const id = randomId(idSuffix(queueName(queue), shard), minute.slice(0, 4));
  const last = ((Number.parseInt(id.charAt(24), 16) & 14) | Number(isPinned)).toString(16);
  return `${id.slice(0, 15)}${minute.charAt(4)}${id.slice(16, 19)}${PREPARED_VARIANT}${id.slice(20, 24)}${last}${id.slice(25)}`;
}

/** Version 0.1 gave one id in four this shape too. Of those, one in 65,000 is also expected at any moment. */
export function isPreparedId(id: string): boolean {
  return id.charAt(19) === PREPARED_VARIANT && parseId(id)?.kind === 'task';
}

/** Whether its record goes to the shard that it names. */
export function isPinnedId(id: string): boolean {
  return id.charAt(19) === PREPARED_VARIANT && Number.parseInt(id.charAt(24), 16) % 2 === 1;
}

/** 52 of its random bits, which tell it from the other ids of its minute and shard. */
export function digestOf(id: string): number {
  return Number.parseInt(id.slice(0, 8) + id.slice(16, 18) + id.slice(20, 23), 16);
}

/** The milliseconds for which the task of a prepared id is still expected, or 0. */
export function expectedFor(id: string, now = Date.now()): number {
  const made = Number.parseInt(id.slice(9, 13) + id.charAt(15), 16);
  const minutesAgo = ((Math.floor(now / MINUTE) + MINUTES_AHEAD - made + MINUTES) % MINUTES) - MINUTES_AHEAD;
  return Math.max(0, EXPECTED_FOR + MINUTE - minutesAgo * MINUTE - (now % MINUTE));
}
