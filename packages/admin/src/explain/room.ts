import type { KeyLoad, RateRoom, ShardSurvey, WaitingKind } from '@drover/engine/admin';
import { nodesFor } from '../queues/warnings.js';
import { isServedByStock, liveNodesOf, sum, type Facts } from './facts.js';

/** What a shard, a key and a shared limit have in common. */
export interface Gate {
  paused?: boolean;
  heldUntil?: number;
  concurrency?: number;
  /** How much of the concurrency is in use. */
  active: number;
  rate?: RateRoom;
}

export type Closure = 'paused' | 'held' | 'concurrency' | 'rate';

/**
 * A high rate frees starts all the time, and workers take them a moment later. So it counts as spent with what it gives in
 * 600 ms, in which the log of a limit by the minute frees one entry, but never with more than a quarter left.
 */
function isSpent({ max, per, room }: RateRoom): boolean {
  return room <= max * Math.min(0.25, 600 / per);
}

export const gateOfKey = (key: KeyLoad): Gate => ({ ...key, active: key.running + key.resting });

/** A task that has lost its lease gives its place back as soon as there is a worker. */
export const gateOfShard = ({ concurrency, rate, running, orphans }: ShardSurvey): Gate => ({
  concurrency,
  rate,
  active: running - orphans,
});

/** A worker asks for permits before it knows that its queue has room. Those that no task has got hold nothing back. */
export function gateOfSharedLimit({ sharedLimits, queue, shards }: Facts, name: string): Gate | undefined {
  const limit = sharedLimits.get(name);
  if (!limit) return undefined;
  const granted = sum(limit.granted, (grant) => (grant.queue === queue ? grant.count : 0));
  const running = sum(shards, (shard) => shard.running);
  return { ...limit, active: Math.min(limit.active, Math.max(limit.active - granted, running)) };
}

export function roomIn({ paused, heldUntil, concurrency = Infinity, active, rate }: Gate): number {
  return paused || heldUntil ? 0 : Math.max(0, Math.min(concurrency - active, rate?.room ?? Infinity));
}

/** What shuts a gate now, to the `wanting` tasks that would pass it. */
export function closuresOf(
  { paused, heldUntil, concurrency = Infinity, active, rate }: Gate,
  wanting: number,
): Closure[] {
  if (wanting <= 0) return [];
  const closures: (Closure | false | undefined)[] = [
    paused && 'paused',
    heldUntil !== undefined && 'held',
    active >= concurrency && 'concurrency',
    rate && rate.room < wanting && isSpent(rate) && 'rate',
  ];
  return closures.filter((closure) => typeof closure === 'string');
}

/** How far a queue's waiting tasks get through its limits: past their keys, their shared limits, and then their shard. */
export interface Flow {
  /** By shared limit, the tasks that come to it. */
  atSharedLimit: Map<string, number>;
  /** For each shard, those that come to its own limits. */
  atShard: { shard: ShardSurvey; wanting: number }[];
  /** Those that pass all, and so lack only a node or a slot. */
  ready: number;
}

export function traceFlow(facts: Facts): Flow {
  const nodes = liveNodesOf(facts);
  const isAnyWelcome = nodes.length === 0 || isServedByStock(facts);
  // One more worker is taken to have the same code as the others.
  const canRun = (kind: WaitingKind) =>
    isAnyWelcome || nodesFor(kind, facts.queue, nodes, facts.isEncrypted).length > 0;
  const atSharedLimit = new Map<string, number>();

  const atShard = facts.shards.map((shard) => {
    let wanting = 0;
    for (const [name, count] of pastKeys(shard, canRun)) {
      const limit = name === undefined ? undefined : gateOfSharedLimit(facts, name);
      if (name === undefined || !limit) {
        wanting += count;
        continue;
      }
      const earlier = atSharedLimit.get(name) ?? 0;
      wanting += Math.min(count, Math.max(0, roomIn(limit) - earlier));
      atSharedLimit.set(name, earlier + count);
    }
    return { shard, wanting };
  });

  const ready = sum(atShard, ({ shard, wanting }) => Math.min(wanting, roomIn(gateOfShard(shard))));
  return { atSharedLimit, atShard, ready: facts.paused || facts.heldUntil ? 0 : ready };
}

/** The tasks that no key holds back, by their shared limit. */
function pastKeys(
  { kinds, lines, keys, orphans }: ShardSurvey,
  canRun: (kind: WaitingKind) => boolean,
): [limit: string | undefined, count: number][] {
  const counts = new Map<string | undefined, number>([[undefined, orphans]]);
  const add = (limit: string | undefined, count: number) => counts.set(limit, (counts.get(limit) ?? 0) + count);
  for (const kind of kinds) if (canRun(kind)) add(kind.limit, kind.count);
  for (const { limit, count } of lines) add(limit, count);
  for (const key of keys) {
    // Until a worker comes, a key may have let through more than can start, or fewer if its rest is over.
    const passing = Math.min(key.held + key.ready, roomIn(gateOfKey(key)));
    if (key.kind && canRun(key.kind)) add(key.kind.limit, passing - key.ready);
  }
  return [...counts].map(([limit, count]) => [limit, Math.max(0, Math.round(count))]);
}
