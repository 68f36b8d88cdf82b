import type { Redis } from 'ioredis';

/** One of each for a shard or a namespace, however many tasks have passed. */
const FIXED =
  /\}:(meta|id|events|marker|pc|completed|failed|settings|kept|totals|key-groups|cancelled|cursors|schedule-epoch|format|queues|nodes|heartbeats|catalog|audit-book|audit:\w+)$|singleton|:shared-limits$|:limit:.*\}:(budget|grants|permits|lapsed)$/;

/** The keys of a drained, stopped deployment that neither expire nor belong to a task that retention keeps. */
export async function findLeftovers(client: Redis, mostCompleted: (key: string) => number): Promise<string[]> {
  const leftovers: string[] = [];
  const isExplained = async (key: string) => {
    if (key.endsWith('}:completed')) return (await client.zcard(key)) <= mostCompleted(key);
    // Output outlasts its task, for as long as the sweep's index has it.
    const [, own, feed] = /^(.*\}:)(?:(?:feed|output):(.+)|feeds|old-feeds|feed-bytes)$/.exec(key) ?? [];
    if (feed) return (await client.zscore(`${own}feeds`, feed)) !== null;
    if (own) return (await client.exists(`${own}feeds`)) > 0;
    if (FIXED.test(key) || (await client.pttl(key)) !== -1) return true;
    const [, base, id = ''] = /^(.*\}:)([^:]+)(:logs)?$/.exec(key) ?? [];
    const scores = await Promise.all(['completed', 'failed'].map((set) => client.zscore(`${base}${set}`, id)));
    return scores.some((score) => score !== null);
  };
  for await (const keys of client.scanStream({ count: 500 }) as AsyncIterable<string[]>) {
    const explained = await Promise.all(keys.map(isExplained));
    leftovers.push(...keys.filter((_, index) => !explained[index]));
  }
  return leftovers;
}
