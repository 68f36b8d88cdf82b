import { primariesOf } from '@drover/redis';
import type { Engine } from '../engine.js';
import { redisKey, sharedLimitPrefixes, type KeyName, type Prefixes } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

const age = script<true>('skipping/age');

/** Makes the windows of `unique.for` and of rate limits older. A debounce needs nothing: its window is its task's delay. */
export async function ageWindows(engine: Engine, shards: Shard[], sharedLimits: string[], by: number): Promise<void> {
  const found = await scanForWindows(engine);
  const under = (prefixes: Prefixes, ...names: KeyName[]) =>
    found.filter((key) => names.some((name) => key.startsWith(redisKey(prefixes, name))));

  const ofShards = shards.map((shard) => {
    // The name of a queue's log is the start of its keys' logs.
    const logs = under(shard, 'queueStarts');
    const counters = logs.length > 0 ? [redisKey(shard, 'limiter')] : [];
    return { prefixes: shard, logs, timed: [...counters, ...under(shard, 'timedUnique', 'keyCounter')] };
  });
  const ofLimits = sharedLimits.map((name) => {
    const prefixes = sharedLimitPrefixes(engine.namespace, name);
    return { prefixes, logs: under(prefixes, 'budgetStarts'), timed: [] };
  });
  const places = [...ofShards, ...ofLimits].filter(({ logs, timed }) => logs.length + timed.length > 0);
  await Promise.all(places.map(({ prefixes, ...keys }) => engine.run(age, prefixes, { ...keys, by })));
}

/** No index lists them, and production must not pay for one. It matches `unique`, `starts` and `rate`, and a few more. */
function scanForWindows({ connection, namespace }: Engine): Promise<string[]> {
  return connection.send(async (client) => {
    const found = new Set<string>();
    for (const server of primariesOf(client)) {
      let cursor = '0';
      do {
        const [next, keys] = await server.scan(cursor, 'MATCH', `${namespace}:*}:[usr][nta][iat]*`, 'COUNT', 10_000);
        for (const key of keys) found.add(key);
        cursor = next;
      } while (cursor !== '0');
    }
    return [...found];
  });
}
