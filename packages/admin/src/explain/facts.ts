import type { RateLimit } from '@drover/core';
import type { NodeRecord, SharedLimitState } from '@drover/engine';
import type { Holder, QueueSample, ShardSurvey } from '@drover/engine/admin';

/** All that an explanation is decided from. For one task, `shards` and `sample` have only what concerns it. */
export interface Facts {
  queue: string;
  /** In the whole queue. */
  waiting: number;
  paused: boolean;
  heldUntil?: number;
  /** The whole queue's, of which each shard has a share. */
  concurrency?: number;
  rateLimit?: RateLimit;
  shardCount: number;
  /** Empty if nothing waits. */
  shards: ShardSurvey[];
  sample: QueueSample;
  /** Those that waiting tasks have, by name. */
  sharedLimits: Map<string, SharedLimitState>;
  /** By queue, who runs the tasks of those that this queue's nodes serve. Empty if they serve a great many. */
  leases: Map<string, Holder[]>;
  /** Every node, with the dead ones. */
  fleet: NodeRecord[];
  isEncrypted: boolean;
  isOfOneTask: boolean;
}

export const sum = <Item>(items: Item[], read: (item: Item) => number) =>
  items.reduce((total, item) => total + read(item), 0);

export const nowIn = ({ shards }: Facts) => Math.max(...shards.map(({ now }) => now));

export const serves = ({ queues }: NodeRecord, queue: string) => queues.some(({ name }) => name === queue);

export const liveNodesOf = ({ fleet, queue }: Pick<Facts, 'fleet' | 'queue'>) =>
  fleet.filter((node) => node.alive && serves(node, queue));

/** How many of the queue's tasks are running on stock BullMQ workers. */
export function runningOnStock({ shards, fleet }: Facts): number {
  const holders = shards.flatMap((shard) => shard.holders);
  return sum(holders, ({ node, count }) => (fleet.some(({ id }) => id === node) ? 0 : count));
}

export const isServedByStock = (facts: Facts) =>
  facts.shards.some(({ hasStockWorker }) => hasStockWorker) || runningOnStock(facts) > 0;
