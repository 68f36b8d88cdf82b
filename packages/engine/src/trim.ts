import type { Engine } from './engine.js';
import type { Shard } from './layout.js';
import { script } from './script.js';
import type { RemovalRule } from './stored-options.js';

/** What a worker has ended on a shard since it last said. See lua/trim.lua. */
export interface Ended {
  /** Completed tasks that are not small. A size of 0 leaves it to Redis to weigh. */
  report: { ids: string[]; sizes: number[] };
  rules: { completed?: RemovalRule; failed?: RemovalRule };
}

/** Up to this size a payload need not be reported: lua/lib/keep.lua takes it to be part of a task's own weight. */
export const SMALL_PAYLOAD = 512;

const trim = script<{ hasMore: boolean; droppedFailed: number }>('trim');

/** One bounded step of retention. */
export function trimShard(
  engine: Engine,
  shard: Shard,
  ended: Ended,
): Promise<{ hasMore: boolean; droppedFailed: number }> {
  return engine.run(trim, shard, ended);
}
