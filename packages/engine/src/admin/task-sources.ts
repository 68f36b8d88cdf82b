import type { TaskState } from '@drover/core';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import { redisKey, type KeyName } from '../layout/keys.js';
import type { Shard } from '../layout/shards.js';
import { pairs, script } from '../scripts/script.js';

/** An id in one of a shard's structures. In `wait`, its score is how far it is from being served. */
export interface Entry {
  shard: Shard;
  id: string;
  score: string;
}

/** The last entry seen, with its shard's `base`. It need not exist any more. */
export interface Position {
  shard: string;
  id: string;
  score: string;
}

export interface Times {
  now: number;
  since?: number;
  until?: number;
}

/** A structure that holds tasks of one state, perhaps among others. */
export interface Source {
  state: TaskState;
  key: KeyName;
  kind: 'upwards' | 'downwards' | 'wait' | 'active';
  range?: (times: Times) => [min: number, max: number];
  /** Only a walk that changes tasks reads it. */
  early?: boolean;
}

const { DELAY_SPAN, PINNED } = SHARED;

const future: Source['range'] = ({ now }) => [now + 1, Infinity];
const pinned: Source['range'] = () => [PINNED, Infinity];
const finished: Source['range'] = ({ since = 0, until = PINNED }) => [since, until - 1];

const RETRYING: Source = { state: 'retrying', key: 'retrying', kind: 'upwards', range: future };
const NEARLY_READY: Source[] = [
  { state: 'waiting', key: 'delayed', kind: 'upwards', range: ({ now }) => [0, (now + 1) * DELAY_SPAN - 1] },
  { state: 'waiting', key: 'unserved', kind: 'upwards', range: future },
  { state: 'waiting', key: 'parked', kind: 'upwards' },
];

// These must agree with tasks/lua/state.lua and lua/count.lua, which test/admin/states.test.ts checks.
/** A cursor holds an index into this list. */
export const SOURCES: Source[] = [
  { state: 'scheduled', key: 'delayed', kind: 'upwards', range: ({ now }) => [(now + 1) * DELAY_SPAN, Infinity] },
  // Taking a ready task out lets in the next of its key, or its parent, perhaps at a place that the walk has passed.
  // So a change deals with those that may become ready both before the ready ones and after them.
  ...[RETRYING, ...NEARLY_READY].map((source) => ({ ...source, early: true })),
  { state: 'waiting', key: 'prioritized', kind: 'upwards' },
  { state: 'waiting', key: 'wait', kind: 'wait' },
  ...NEARLY_READY,
  { state: 'running', key: 'active', kind: 'active' },
  RETRYING,
  { state: 'suspended', key: 'suspended', kind: 'upwards', range: future },
  { state: 'completed', key: 'completed', kind: 'downwards', range: pinned },
  { state: 'completed', key: 'completed', kind: 'downwards', range: finished },
  { state: 'failed', key: 'failed', kind: 'downwards', range: pinned },
  { state: 'failed', key: 'failed', kind: 'downwards', range: finished },
  { state: 'cancelled', key: 'cancelled', kind: 'downwards', range: finished },
  { state: 'expired', key: 'expired', kind: 'downwards', range: finished },
];

const sliceSet = script<string[]>('admin/slice-set');
const sliceList = script<{ offset: number; ids: string[] }>('admin/slice-list');

const compareText = (a: string, b: string) => (a === b ? 0 : Buffer.compare(Buffer.from(a), Buffer.from(b)));
const toNumber = (score: string) => (score === 'inf' ? Number.MAX_VALUE : Number(score));

export function positionOf({ shard, id, score }: Entry): Position {
  return { shard: shard.base, id, score };
}

/** One order over the entries of all shards, so that a single position says how far each has been read. */
export function orderOf({ kind }: Source): (a: Entry, b: Entry) => number {
  const direction = kind === 'downwards' ? -1 : 1;
  const byShard = (a: Entry, b: Entry) => compareText(a.shard.base, b.shard.base);
  const byScore = (a: Entry, b: Entry) => toNumber(a.score) - toNumber(b.score);
  // Places in two lists say nothing about each other.
  if (kind === 'wait') return (a, b) => byShard(a, b) || byScore(a, b);
  return (a, b) => direction * (byScore(a, b) || compareText(a.id, b.id)) || byShard(a, b);
}

/** The shard's next `count` entries after `after`, in that order. */
export async function readSlice(
  engine: Engine,
  source: Source,
  shard: Shard,
  { after, count, times }: { after: Position | undefined; count: number; times: Times },
): Promise<Entry[]> {
  const key = redisKey(shard, source.key);
  const side = after ? compareText(shard.base, after.shard) : 1;

  if (source.kind === 'wait') {
    if (side < 0) return [];
    const from = after && side === 0 ? { offset: Number(after.score), id: after.id || undefined } : { offset: 0 };
    const { offset, ids } = await engine.run(sliceList, shard, { ...from, count });
    return ids.reverse().map((id, index) => ({ shard, id, score: String(offset + index + 1) }));
  }
  if (source.kind === 'active') {
    // It is no longer than the fleet has slots, and it changes too fast for an offset to mean anything.
    const ids = await engine.connection.send((client) => client.lrange(key, 0, -1));
    return ids
      .filter((id) => !after || (compareText(id, after.id) || side) > 0)
      .sort(compareText)
      .slice(0, count)
      .map((id) => ({ shard, id, score: '0' }));
  }

  const downwards = source.kind === 'downwards';
  const [min, max] = (source.range?.(times) ?? [-Infinity, Infinity]).map((n) => String(n).replace('Infinity', 'inf'));
  const args = { key, min, max, downwards, count, score: after?.score, id: after?.id, inclusive: side > 0 };
  const entries = pairs<string>(await engine.run(sliceSet, shard, args)).map(([id, score]) => ({ shard, id, score }));
  return downwards ? entries.reverse() : entries;
}
