import type { Engine } from '../engine.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { attempt } from '../tasks/task-reader.js';
import { twinDigestOf, type SeriesKey } from './identity.js';
import { type StoredSchedule } from './record.js';

type Unindexed = StoredSchedule<keyof SeriesKey>;

const find = script<string | false>('schedules/find-twin');
const readUnindexed = script<{ schedules: Unindexed[]; drift: number; last?: string }>('schedules/unindexed');
const index = script('schedules/index');

const PAGE = { count: '200', bytes: 1024 * 1024 };
const indexing = new WeakMap<Shard, Promise<void>>();

/** Where the series is that has this `twinDigestOf`, if there is one. */
export async function findTwin(engine: Engine, { shards }: StoredQueue, digest: string) {
  const twins = await Promise.all(
    shards.map(async (shard) => {
      const work = indexing.get(shard) ?? completeIndex(engine, shard).finally(() => indexing.delete(shard));
      indexing.set(shard, work);
      await work;
      const id = await engine.run(find, shard, { digest });
      return id ? [{ shard, id }] : [];
    }),
  );
  return twins.flat()[0];
}

/** A process of the first release stores a series without indexing it, and may do so at any time. */
async function completeIndex(engine: Engine, shard: Shard): Promise<void> {
  let after: string | undefined;
  let drift: number | undefined;
  do {
    const page = await engine.run(readUnindexed, shard, { ...PAGE, after });
    after = page.last;
    drift ??= page.drift;
    const digests = page.schedules.map((stored) => ({ id: stored.id, digest: digestOfStored(stored) }));
    const isSettled = !after && drift !== 0;
    if (digests.length > 0 || isSettled) await engine.run(index, shard, { digests, ...(isSettled && { drift }) });
  } while (after);
}

/** A damaged input is no one's twin. */
function digestOfStored({ name, task = '', period = '', data = '' }: Unindexed): string {
  return attempt(() => twinDigestOf({ name, task, period, data })) ?? '';
}
