import type { RateLimit } from '@drover/core';
import type { Engine } from '../engine.js';
import { splitGroupedKey } from '../enqueue/new-task.js';
import type { StoredQueue, TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import type { KeyName } from './key-control.js';

/** A rate limit as it stands. Times here are epoch milliseconds on Redis's clock. */
export interface RateRoom extends RateLimit {
  /** How many more may start now. */
  room: number;
  /** If none may, when the next can. */
  nextAt?: number;
}

/** What a node needs to run a task, and the shared limit that it has. */
export interface WaitingKind {
  task: string;
  version?: number;
  fingerprint?: string;
  limit?: string;
}

export interface KeyLoad extends KeyName {
  /** The tasks that it holds back, with those that are due and have yet to come to it. */
  held: number;
  /** For how many milliseconds it has held the first of them. */
  heldFor?: number;
  /** Of those that it has let through: the ones that wait to start, that run, and that are backing off or suspended. */
  ready: number;
  running: number;
  resting: number;
  /** That of its next task. */
  kind?: WaitingKind;
  concurrency: number;
  ordered?: boolean;
  paused?: boolean;
  heldUntil?: number;
  rate?: RateRoom;
}

/** How many leases a node has. Another client's worker has a name that is no node's id. */
export interface Holder {
  node: string;
  count: number;
}

/** A shard's share of the queue's limits, and what uses them. */
export interface ShardRoom {
  now: number;
  running: number;
  /** How many of those have lost their lease, and wait for a worker's sweep. */
  orphans: number;
  /** Who has the others. */
  holders: Holder[];
  concurrency?: number;
  rate?: RateRoom;
  /** Whether a stock BullMQ worker has been there within its `stalledInterval`. */
  hasStockWorker: boolean;
  /** The end of the window of a rate limit that only such workers know. */
  stockWindowEnds?: number;
}

export interface ShardSurvey extends ShardRoom {
  /** The waiting tasks that are in no key's or shared limit's line. Beyond the survey's depth, `count` is an estimate. */
  kinds: (WaitingKind & { count: number })[];
  lines: { limit: string; count: number }[];
  /** Those most likely to hold tasks back. */
  keys: KeyLoad[];
}

export interface TaskPlace {
  shard: ShardRoom;
  kind: WaitingKind;
  key?: KeyLoad;
  /** `line` is that of a shared limit. `parents` are BullMQ's jobs that wait for their children. */
  among: 'queue' | 'key' | 'line' | 'parents';
  /** How many wait before it there. */
  ahead: number;
  /** It is deeper in a list than was searched. */
  isFarther?: boolean;
}

type RawKey = Omit<KeyLoad, 'group'>;

const survey = script<Omit<ShardSurvey, 'keys'> & { keys: RawKey[] }>('admin/survey');
const holders = script<Holder[]>('admin/holders');
const findPlace = script<(Omit<TaskPlace, 'key'> & { key?: RawKey }) | false>('admin/find-place');

const toKeyLoad = (raw: RawKey): KeyLoad => ({ ...raw, ...splitGroupedKey(raw.key) });

/** `depth` is how many tasks each shard looks at in each place. */
export async function surveyQueue(engine: Engine, { shards }: StoredQueue, depth: number): Promise<ShardSurvey[]> {
  const parts = await Promise.all(shards.map((shard) => engine.run(survey, shard, { depth })));
  return parts.map((part) => ({ ...part, keys: part.keys.map(toKeyLoad) }));
}

/** A node is listed once for each shard. */
export async function readHolders(engine: Engine, { shards }: StoredQueue, depth: number): Promise<Holder[]> {
  return (await Promise.all(shards.map((shard) => engine.run(holders, shard, { depth })))).flat();
}

/** Undefined unless the task is waiting. */
export async function readPlace(engine: Engine, { shard, jobId }: TaskAddress): Promise<TaskPlace | undefined> {
  const place = await engine.run(findPlace, shard, { id: jobId });
  return place ? { ...place, key: place.key && toKeyLoad(place.key) } : undefined;
}
