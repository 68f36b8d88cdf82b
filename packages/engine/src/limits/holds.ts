import type { Engine } from '../engine.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';

// Each takes the hold's length in milliseconds, or none to end the hold. A longer hold that is in force stays.

const keyScript = script('limits/hold-key');
const shardScript = script('limits/hold-queue');

/** `key` is as `groupedKey` gives it. */
export async function setKeyHold(engine: Engine, shard: Shard, key: string, duration?: number): Promise<void> {
  await engine.run(keyScript, shard, { key, duration });
}

export async function setQueueHold(engine: Engine, shards: readonly Shard[], duration?: number): Promise<void> {
  await Promise.all(shards.map((shard) => engine.run(shardScript, shard, { duration })));
}
