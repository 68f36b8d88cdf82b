import type { Claim } from '../claim/claim.js';
import type { Engine } from '../engine.js';
import type { Shard } from '../layout.js';
import { script } from '../scripts/script.js';
import type { RemovalRule } from '../tasks/stored-options.js';

/** What a worker has ended on a shard since it last said. It spares retention/lua/trim.lua reading each task. */
export interface Ended {
  report: {
    /** Completed tasks that are not small, and their sizes. A size of 0 leaves it to Redis to weigh. */
    ids: string[];
    sizes: number[];
    /** `id, text, …` of small ones, from `outcomeText`, and the length of the texts. */
    outcomes: string[];
    outcomeBytes: number;
  };
  rules: { completed?: RemovalRule; failed?: RemovalRule };
}

interface TrimReply {
  hasMore: boolean;
  /** If the shard's retention has a use for `report`: the size up to which a payload is small. */
  reportAbove?: number;
  droppedFailed: number;
}

const trim = script<TrimReply>('retention/trim');

/** One bounded step of retention. */
export function trimShard(engine: Engine, shard: Shard, ended: Ended): Promise<TrimReply> {
  return engine.run(trim, shard, ended);
}

/** As results/lua/outcomes.lua stores it. */
export function outcomeText(
  claim: Claim,
  { attempts, result }: { attempts: number; result: string },
  at: number,
): string {
  return `${at} ${claim.enqueuedAt} ${attempts} ${claim.name}\n${result}`;
}
