import { parseId } from '@drover/core';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import type { FanOutPlace } from './place.js';
import type { RunScript } from './unbroken.js';

// A child that was given its key by a worker may have moved to that key's shard. The book that it was written in still
// counts it.

/** `note` is its state, a space and a time. */
export type Stray = [id: string, note: string, outcome: string];

const bringHome = script('fan-out/bring-home');
const seek = script<{ found: [id: string, hasEnded: boolean][]; posted: boolean }>('fan-out/seek');

/** Tells their books how strays have ended. Resolves with the shards of those books. */
export async function carryHome(run: RunScript, { queue }: FanOutPlace, strays: Stray[]): Promise<Shard[]> {
  const carried = await Promise.all(
    queue.shards.map(async (shard) => {
      const own = strays.filter(([id]) => parseId(id)?.shard === shard.index);
      if (own.length === 0) return [];
      const ends = own.map(([id, note, outcome]) => [id, note.split(' ')[0], outcome]);
      await run(bringHome, shard, { strays: ends, gone: [] });
      return [shard];
    }),
  );
  return carried.flat();
}

/**
 * Looks in the other shards for children that are missing from `from`. A move copies before it deletes, so one that none
 * of them has was removed. Resolves with the shards whose books have news.
 */
export async function seekMissing(
  run: RunScript,
  { queue }: FanOutPlace,
  from: Shard,
  request: { ids: string[]; cancels: boolean },
  onPosted: (shard: Shard) => void,
): Promise<Shard[]> {
  const gone = new Set(request.ids);
  const withNews: Shard[] = [];
  const others = queue.shards.filter((shard) => shard !== from);
  await Promise.all(
    others.map(async (shard) => {
      const { found, posted } = await run(seek, shard, request);
      for (const [id] of found) gone.delete(id);
      if (found.some(([, hasEnded]) => hasEnded)) withNews.push(shard);
      if (posted) onPosted(shard);
    }),
  );
  if (gone.size === 0) return withNews;
  await run(bringHome, from, { strays: [], gone: [...gone] });
  return [...withNews, from];
}
