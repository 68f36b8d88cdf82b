import { toWaitInfo, type AwaitedChild, type StoredWait, type WaitInfo } from '@drover/core';
import type { Engine } from '../engine.js';
import { childSeed, derivedPlace, type ParentRun } from '../hand-offs/child-id.js';

/** A run's `waitingFor` at the time `now`. It only reads, even if a child's queue does not exist yet. */
export async function describeWaits(
  engine: Engine,
  run: ParentRun,
  stored: StoredWait[],
  now: number,
): Promise<WaitInfo[]> {
  // Past its time, a wait is over, though no worker may have seen that yet.
  const waits = stored.filter(({ until = Infinity }) => until > now);
  const shardCounts = new Map<string, number>();
  for (const { child } of waits) {
    if (!child || child.shards || shardCounts.has(child.queue)) continue;
    shardCounts.set(child.queue, (await engine.queues.find(child.queue))?.shards.length ?? 1);
  }
  const idOf = ({ call, queue, key, shards = shardCounts.get(queue) ?? 1 }: AwaitedChild) =>
    derivedPlace(queue, shards, childSeed(run, call), key).id;
  return waits.map((wait) => toWaitInfo(wait, idOf));
}
