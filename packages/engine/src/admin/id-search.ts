import type { IdKind } from '@drover/core';
import type { Engine } from '../engine.js';
import { isOurs, type Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

interface Place {
  source: number;
  cursor: string;
}

const findIds = script<{ ids: string[]; examined: number; next?: Place }>('admin/find-ids');

const SHARDS_AT_ONCE = 8;

/** The ids of stored tasks or schedules that begin with `start`, which has only hex digits and dashes. It gives up after `most`. */
export async function findIdsByStart(engine: Engine, shards: Shard[], kind: IdKind, start: string, most: number) {
  const found = new Set<string>();
  const left = shards.map((shard) => ({ shard, place: { source: 1, cursor: '0' } }));
  for (let total = 0; left.length > 0 && total < most;) {
    const steps = left.splice(0, SHARDS_AT_ONCE).map(async ({ shard, place }) => {
      const { ids, examined, next } = await engine.run(findIds, shard, { kind, start, ...place });
      for (const jobId of ids) if (kind === 'series' || isOurs({ shard, jobId })) found.add(jobId);
      if (next) left.unshift({ shard, place: next });
      return examined;
    });
    for (const examined of await Promise.all(steps)) total += examined;
  }
  return { ids: [...found].sort(), isCut: left.length > 0 };
}
