import { TASK_STATES, type RateLimit, type TaskState } from '@drover/core';
import type { Engine } from '../engine.js';
import type { StoredQueue } from '../layout/shards.js';
import { script } from '../scripts/script.js';

export interface QueueFigures {
  counts: Record<TaskState, number>;
  totals: { completed: number; failed: number };
  paused: boolean;
  heldUntil?: number;
  bullmqEvents: boolean;
  /** What BullMQ's `meta` says, which a stock client may have set. */
  concurrency?: number;
  rateLimit?: RateLimit;
}

export interface QueueSample {
  oldestWaitingAge?: number;
  /** The names of some of the ready tasks. */
  waitingNames: string[];
  /** The versions that the workflow runs among them started on. */
  waitingVersions: { task: string; version: number }[];
  /** The secrets that they need. */
  waitingSecrets: { task: string; fingerprint: string }[];
}

const count = script<QueueFigures>('admin/count');
const sample = script<{
  oldest?: number;
  names: string[];
  versions: QueueSample['waitingVersions'];
  secrets: QueueSample['waitingSecrets'];
}>('admin/sample');

export async function countQueue(engine: Engine, { shards }: StoredQueue): Promise<QueueFigures> {
  const parts = await Promise.all(shards.map((shard) => engine.run(count, shard, {})));
  const sum = (read: (part: QueueFigures) => number) => parts.reduce((total, part) => total + read(part), 0);
  const counts = TASK_STATES.map((state) => [state, sum((part) => part.counts[state])]);
  return {
    counts: Object.fromEntries(counts) as QueueFigures['counts'],
    totals: { completed: sum(({ totals }) => totals.completed), failed: sum(({ totals }) => totals.failed) },
    paused: parts.some(({ paused }) => paused),
    heldUntil: Math.max(...parts.map(({ heldUntil = 0 }) => heldUntil)) || undefined,
    bullmqEvents: parts.some(({ bullmqEvents }) => bullmqEvents),
    concurrency: parts[0]?.concurrency,
    rateLimit: parts[0]?.rateLimit,
  };
}

export async function sampleQueue(engine: Engine, { shards }: StoredQueue, depth: number): Promise<QueueSample> {
  const mayBeSealed = engine.record.encryption !== undefined;
  const parts = await Promise.all(shards.map((shard) => engine.run(sample, shard, { mayBeSealed, depth })));
  const ages = parts.flatMap(({ oldest }) => oldest ?? []);
  const versions = new Map(parts.flatMap((part) => part.versions.map((run) => [`${run.version} ${run.task}`, run])));
  return {
    oldestWaitingAge: ages.length > 0 ? Math.max(...ages) : undefined,
    waitingNames: [...new Set(parts.flatMap(({ names }) => names))],
    waitingVersions: [...versions.values()],
    waitingSecrets: parts.flatMap(({ secrets }) => secrets),
  };
}
