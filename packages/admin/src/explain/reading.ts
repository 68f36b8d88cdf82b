import { listNodes, readSharedLimit } from '@drover/engine';
import type { Engine, NodeRecord, SharedLimitState, StoredQueue } from '@drover/engine';
import type { ShardSurvey } from '@drover/engine/admin';
import { sum, type Facts } from './facts.js';

/** How many tasks a reading looks at, over all its shards, and the least and most in one. */
const DEPTH = { total: 4000, least: 10, most: 1000 };

/** What the queues of one reading have in common, which is read once for all of them. */
export interface Reading {
  fleet: NodeRecord[];
  depth: number;
  sharedLimitsIn(shards: ShardSurvey[]): Promise<Facts['sharedLimits']>;
}

export async function beginReading(engine: Engine, queues: StoredQueue[]): Promise<Reading> {
  const asked = new Map<string, Promise<SharedLimitState | undefined>>();
  function read(name: string) {
    if (!asked.has(name)) asked.set(name, readSharedLimit(engine, name));
    return asked.get(name);
  }
  const share = Math.floor(DEPTH.total / sum(queues, ({ shards }) => shards.length));
  return {
    fleet: await listNodes(engine),
    depth: Math.min(DEPTH.most, Math.max(DEPTH.least, share)),
    async sharedLimitsIn(shards) {
      const limited = shards.flatMap(({ kinds, lines, keys }) => [...kinds, ...lines, ...keys.map(({ kind }) => kind)]);
      const names = [...new Set(limited.flatMap((item) => item?.limit ?? []))];
      const states = await Promise.all(names.map(async (name) => [name, await read(name)] as const));
      return new Map(states.flatMap(([name, state]) => (state ? [[name, state]] : [])));
    },
  };
}
