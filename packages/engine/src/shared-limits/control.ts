import type { RateLimit, SharedLimitDefinition } from '@drover/core';
import type { RateRoom } from '../admin/obstacles.js';
import type { Engine } from '../engine.js';
import { redisKey, sharedLimitPrefixes } from '../layout/keys.js';
import { pairs, script } from '../scripts/script.js';

interface SharedLimitOverride {
  paused?: boolean;
  concurrency?: number;
  rateLimit?: RateLimit;
}

/** The values in force, and those of them that an operator has set. */
export interface SharedLimitState extends SharedLimitOverride {
  operator: SharedLimitOverride;
  heldUntil?: number;
  /** How many permits are out. */
  active: number;
  /** Those of them that have just been given to a queue's worker, which may yet return them unused. */
  granted: { queue: string; count: number }[];
  rate?: RateRoom;
}

type Change =
  | { code: string }
  | { set: SharedLimitOverride; clear: (keyof SharedLimitOverride)[] }
  /** Milliseconds, or `false` to end it. */
  | { hold: number | false };

const steer = script<[now: number, voided: [queue: string, shard: number][]]>('shared-limits/steer');
const register = script('shared-limits/register');
const voidGrants = script('shared-limits/void-grants');
const read = script<({ limits: string } & Pick<SharedLimitState, 'active' | 'granted' | 'rate'>) | false>(
  'shared-limits/read',
);
const countLines = script<(string | number)[]>('shared-limits/count-lines');

export function sharedLimitJson({ concurrency, rateLimit }: SharedLimitDefinition): string {
  return JSON.stringify({ concurrency, rateLimit });
}

/** Writes what a worker's code declares. */
export async function declareSharedLimit(engine: Engine, limit: SharedLimitDefinition): Promise<void> {
  await steerSharedLimit(engine, limit.name, { code: sharedLimitJson(limit) });
  await registerSharedLimit(engine, limit.name);
}

export async function registerSharedLimit(engine: Engine, name: string): Promise<void> {
  await engine.run(register, engine.fleet, { name });
}

/** If the limit is then paused or held, it resolves once no permit that is on its way to a shard can start a task. */
export async function steerSharedLimit(engine: Engine, limit: string, change: Change): Promise<void> {
  const [upTo, voided] = await engine.run(steer, sharedLimitPrefixes(engine.namespace, limit), { limit, ...change });
  await Promise.all(
    voided.map(async ([queue, index]) => {
      const shard = (await engine.queues.resolve(queue)).shards[index];
      if (shard) await engine.run(voidGrants, shard, { limit, upTo });
    }),
  );
}

/** In alphabetical order. */
export function listSharedLimits(engine: Engine): Promise<string[]> {
  return engine.connection.send((client) => client.zrange(redisKey(engine.fleet, 'sharedLimits'), '0', '-1'));
}

export async function readSharedLimit(engine: Engine, name: string): Promise<SharedLimitState | undefined> {
  const found = await engine.run(read, sharedLimitPrefixes(engine.namespace, name), {});
  if (!found) return undefined;
  const { limits, ...usage } = found;
  return { ...(JSON.parse(limits) as SharedLimitState), ...usage };
}

/** Every line of every shard. */
export async function readLines(engine: Engine): Promise<{ limit: string; queue: string; waiting: number }[]> {
  const shards = (await engine.queues.list()).flatMap((queue) => queue.shards);
  const lines = shards.map(async (shard) => {
    const sizes = pairs<string, number>(await engine.run(countLines, shard, {}));
    return sizes.map(([limit, waiting]) => ({ limit, queue: shard.queue, waiting }));
  });
  return (await Promise.all(lines)).flat();
}
