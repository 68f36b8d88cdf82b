import { derivedId, idSuffix, shardOf } from '@drover/core';

/** A workflow run. The time tells it from an earlier job with the same id. */
export interface ParentRun {
  id: string;
  enqueuedAt: number;
}

/** What a child's id is derived from, so that a call which is carried out twice adds one task. */
export function childSeed({ id, enqueuedAt }: ParentRun, call: string): string {
  return `call ${id} ${enqueuedAt} ${call}`;
}

/** The shard and the id of a task that is derived from `seed`, in a queue of that many `shards`. */
export function derivedPlace(queue: string, shards: number, seed: string, key = seed): { index: number; id: string } {
  const index = shardOf(key, shards);
  return { index, id: derivedId(idSuffix(queue, index), seed) };
}

export function isChildOf(parent: ParentRun, child: { id: string; call: string }): boolean {
  return child.id.startsWith(derivedId('', childSeed(parent, child.call)));
}
