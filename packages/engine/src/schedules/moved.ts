import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { pairs, script, type Script } from '../scripts/script.js';

// A series that was registered without its task's key may live in another shard than the key. A worker then moves each of
// its tasks there, and first tells the series, so that `overlap` and `dequeue` can follow.

/** Task ids, each followed by the number of the shard that it went to. */
export type MovedTasks = string[];

const note = script<boolean>('schedules/note-move');
const findEnded = script<string[]>('schedules/find-ended');
const cancel = script<number>('schedules/cancel-moved');

/** Returns false if the task has been cancelled, and so must not be moved. */
export function noteMove(engine: Engine, from: Shard, series: string, taskId: string, to: Shard): Promise<boolean> {
  return engine.run(note, from, { id: series, taskId, to: String(to.index) });
}

export const idsOf = (moved: MovedTasks) => pairs<string>(moved).map(([id]) => id);

/** A task in a shard that does not answer has not ended, for all that is known. */
export async function findEndedTasks(engine: Engine, home: Shard, moved: MovedTasks): Promise<Set<string>> {
  const replies = await Promise.allSettled(await runWhereTheyAre(engine, findEnded, home, moved));
  return new Set(replies.flatMap((reply) => (reply.status === 'fulfilled' ? reply.value : [])));
}

/** Cancels those that have not started, and returns how many. */
export async function cancelMovedTasks(engine: Engine, home: Shard, moved: MovedTasks): Promise<number> {
  const counts = await Promise.all(await runWhereTheyAre(engine, cancel, home, moved));
  return counts.reduce((total, count) => total + count, 0);
}

async function runWhereTheyAre<Reply>(engine: Engine, script: Script<Reply>, home: Shard, moved: MovedTasks) {
  if (moved.length === 0) return [];
  const { shards } = engine.queues.lastSeen(home.queue) ?? (await engine.queues.resolve(home.queue));
  const places = pairs<string>(moved);
  return shards.flatMap((shard) => {
    const ids = places.filter(([, index]) => Number(index) === shard.index).map(([id]) => id);
    return ids.length > 0 ? [engine.run(script, shard, { ids })] : [];
  });
}
