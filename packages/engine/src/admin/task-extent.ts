import type { Engine } from '../engine.js';
import { redisKey } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import type { Entry, Source } from './task-sources.js';

const extent = script<string>('admin/extent');

/** How far one source reached in each shard when a walk came to it, so that a busy producer cannot lead the walk on. */
export class Extent {
  private constructor(
    private readonly isList: boolean,
    /** The highest score or, of a list, how many entries are left. */
    private readonly limits: Map<Shard, number>,
  ) {}

  /** `undefined` for a source that does not grow ahead of a walk. */
  static async read(engine: Engine, source: Source, shards: readonly Shard[]): Promise<Extent | undefined> {
    const isList = source.kind === 'wait';
    if (!isList && source.kind !== 'upwards') return undefined;
    const limits = shards.map(async (shard) => {
      const limit = await engine.run(extent, shard, { key: isList ? undefined : redisKey(shard, source.key) });
      return [shard, limit === 'inf' ? Infinity : Number(limit)] as const;
    });
    return new Extent(isList, new Map(await Promise.all(limits)));
  }

  /** The part of one shard's slice that lies within it. */
  trim(slice: Entry[]): Entry[] {
    return slice.filter(({ shard, score }, index) => {
      const limit = this.limits.get(shard) ?? Infinity;
      return this.isList ? index < limit : limit === Infinity || Number(score) <= limit;
    });
  }

  notePassed(entries: Entry[]): void {
    if (this.isList) for (const { shard } of entries) this.limits.set(shard, (this.limits.get(shard) ?? 0) - 1);
  }
}
