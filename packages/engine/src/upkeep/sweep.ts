import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

interface SweepReport {
  /** There may be something to claim now. */
  hasWork: boolean;
  /** Milliseconds until a delayed task or a resting key is due. */
  dueIn?: number;
  hasHandOffs?: boolean;
  /** Tasks wait for a shared limit, or lately did. */
  hasLines?: boolean;
  /** The job ids whose lease had expired. */
  rescued: string[];
  droppedFailed: number;
  appliedRetention?: true;
  /** The queue's setting, unless it has lost its settings. */
  onOrphan?: 'retry' | 'fail' | false;
  /** Pass it as `offset` to go on. */
  unfinished?: number;
}

const sweep = script<SweepReport>('upkeep/sweep');

/** One bounded step of a shard's upkeep, unless another node has done it within `period`. */
export function sweepShard(
  engine: Engine,
  shard: Shard,
  step: { period: number; grace: number; offset?: number; skipsRetention?: boolean },
): Promise<SweepReport> {
  return engine.errands.run(sweep, shard, { ...step, shards: shard.count });
}
