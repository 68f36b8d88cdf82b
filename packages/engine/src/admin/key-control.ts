import { shardOf, type RateLimit } from '@drover/core';
import type { Engine } from '../engine.js';
import { groupedKey, splitGroupedKey } from '../enqueue/new-task.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { setKeyHold } from '../limits/holds.js';
import { script } from '../scripts/script.js';

export interface KeyName {
  group: string;
  key: string;
}

interface KeyOverride {
  paused?: boolean;
  concurrency?: number;
  rateLimit?: RateLimit;
}

export interface KeyState extends KeyName {
  held: number;
  admitted: number;
  /** Those in force. Absent if neither a producer nor a worker has declared the group. */
  limits?: KeyOverride;
  override: KeyOverride;
  heldUntil?: number;
}

type RawKey = Pick<KeyState, 'key' | 'held' | 'admitted' | 'heldUntil'> & { limits?: string; override?: string };

const read = script<RawKey[]>('admin/read-keys');
const steer = script('admin/steer-key');

/** Of each shard, the `count` largest keys and as many that an operator has changed. */
export async function readLargestKeys(engine: Engine, { shards }: StoredQueue, count: number): Promise<KeyState[]> {
  return (await Promise.all(shards.map((shard) => engine.run(read, shard, { count })))).flat().map(toKeyState);
}

export async function readKey(engine: Engine, queue: StoredQueue, { group, key }: KeyName): Promise<KeyState> {
  const [raw] = await engine.run(read, shardOfKey(queue, key), { key: groupedKey(group, key) });
  return toKeyState(raw as RawKey);
}

export async function overrideKey(
  engine: Engine,
  queue: StoredQueue,
  { group, key }: KeyName,
  change: { set: KeyOverride; clear: (keyof KeyOverride)[] },
): Promise<void> {
  await engine.run(steer, shardOfKey(queue, key), { key: groupedKey(group, key), ...change });
}

export function endKeyHold(engine: Engine, queue: StoredQueue, { group, key }: KeyName): Promise<void> {
  return setKeyHold(engine, shardOfKey(queue, key), groupedKey(group, key));
}

function shardOfKey({ shards }: StoredQueue, key: string): Shard {
  return shards[shardOf(key, shards.length)] ?? shards[0];
}

function toKeyState({ key, held, admitted, heldUntil, limits, override = '{}' }: RawKey): KeyState {
  return {
    ...splitGroupedKey(key),
    held,
    admitted,
    heldUntil,
    limits: limits === undefined ? undefined : (JSON.parse(limits) as KeyOverride),
    override: JSON.parse(override) as KeyOverride,
  };
}
