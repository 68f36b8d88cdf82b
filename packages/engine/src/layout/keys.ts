import { ENCRYPTION_KEY, fleetPrefix, FORMAT_KEY } from '@drover/redis';

// The name of every key that the engine uses. docs/storage.md says what each holds. A name that ends in a colon is
// followed by an id or the like. A task's hash is `base` and its id.
//
// Lua reads the same tables: `Key.held` is the whole key, `own .. 'held:'`, and `Name.held` only the name.

/** The two key prefixes that a script receives as KEYS. */
export interface Prefixes {
  readonly base: string;
  readonly own: string;
  /** Of a queue's shard: what a script needs to tell Drover's tasks from other clients' jobs. */
  readonly queueTag?: string;
  readonly isAdopted?: boolean;
}

/** BullMQ's keys, after a shard's `base`. The two sets of finished tasks are named after their states. */
const BULLMQ = {
  prioritized: 'prioritized',
  wait: 'wait',
  paused: 'paused',
  delayed: 'delayed',
  parked: 'waiting-children',
  active: 'active',
  completed: 'completed',
  failed: 'failed',
  meta: 'meta',
  events: 'events',
  marker: 'marker',
  readyCounter: 'pc',
  jobCounter: 'id',
  limiter: 'limiter',
  stalled: 'stalled',
  stalledCheck: 'stalled-check',
  repeats: 'repeat',
  repeatTemplate: 'repeat:',
  deduplication: 'de:',
  nextDuplicate: 'dn:',
  metrics: 'metrics:',
};

/** BullMQ's keys for one task, after the key of its hash. */
const OF_A_TASK = {
  lock: ':lock',
  logs: ':logs',
  dependencies: ':dependencies',
  processedChildren: ':processed',
  failedChildren: ':failed',
  unsuccessful: ':unsuccessful',
};

/** Drover's keys, after a shard's `own`. */
export const KEYS_AFTER_OWN = {
  settings: 'settings',
  totals: 'totals',

  // Why a task is where it is. `cancelled` and `expired` are named after their states.
  retrying: 'retrying',
  suspended: 'suspended',
  unserved: 'unserved',
  cancelled: 'cancelled',
  expired: 'expired',

  // What hangs on a task's start or end.
  expiring: 'expiring',
  noted: 'noted',
  awaited: 'awaited',
  unique: 'unique',
  timedUnique: 'unique:',
  unstarted: 'unstarted:',
  debounce: 'debounce:',
  handOffs: 'outbox',
  handOffItems: 'outbox-items',

  // What makes a call safe to repeat.
  addReceipt: 'receipt:',
  exchangeReceipt: 'exchange:',
  cancelReceipt: 'cancel:',
  messageReceipt: 'message:',
  changeReceipt: 'change:',
  scheduleReceipt: 'schedule-request:',
  sent: 'sent',
  standIn: 'stand-in:',

  // Prepared tasks. The fleet has the first four, for queues that do not exist yet.
  arrivals: 'arrivals:',
  forestalled: 'forestalled',
  barred: 'barred',
  hasWaiters: 'has-waiters',
  lastBatch: 'last-batch:',
  absorbed: 'absorbed',
  relayed: 'relayed:',
  relayLog: 'relay-log:',
  relayFence: 'relay-fence:',

  // Limits by key, and rate limits.
  busyKeys: 'keys',
  held: 'held:',
  admitted: 'admitted:',
  keying: 'keying',
  keyGroups: 'key-groups',
  keyOverrides: 'key-overrides',
  keyTimers: 'key-timers',
  keyStarts: 'starts:',
  keyCounter: 'rate:',
  queueStarts: 'starts',
  keyHolds: 'key-holds',

  // Tasks that wait for a shared limit.
  line: 'line:',
  lines: 'lines',
  lineKeepers: 'line-keepers',
  voidGrants: 'void-grants:',

  // Results and retention.
  keptOutcome: 'outcome:',
  outcomePage: 'outcomes:',
  resultBox: 'results:',
  kept: 'kept',
  sizes: 'sizes:',
  ours: 'ours:',

  // Fan-outs.
  fanOuts: 'fan-outs',
  fanOutsSettled: 'fan-outs-settled',
  fanOutHead: 'fan-out:',
  fanOutBook: 'fan-out-book:',
  fanOutStates: 'fan-out-states:',
  fanOutOpenPages: 'fan-out-open:',
  fanOutOutcomes: 'fan-out-outcomes:',
  fanOutStrays: 'fan-out-strays:',
  fanOutStrayOutcomes: 'fan-out-stray-outcomes:',

  // What tasks emit, and who watches them.
  feed: 'feed:',
  output: 'output:',
  feeds: 'feeds',
  oldFeeds: 'old-feeds',
  feedBytes: 'feed-bytes',
  feedRoom: 'room-for-feeds',
  unheard: 'unheard',
  followers: 'followers',
  follower: 'follower:',

  // History. Every shard has its backlog and what its sweeps count. Workers write to a queue's first shard.
  statsLog: 'stats-log',
  statsNames: 'stats-names',
  statsPage: 'stats:',
  statsReceipt: 'stats-receipt:',
  backlogPage: 'backlog:',

  schedule: 'schedule:',
  schedulesDue: 'schedules',
  scheduleList: 'schedule-list',
  scheduleListSize: 'schedule-list-size',
  scheduleErrors: 'schedule-errors',
  scheduleTasks: 'schedule-tasks:',
  scheduleMoved: 'schedule-moved:',
  scheduleTwin: 'schedule-twin:',
  scheduleEpoch: 'schedule-epoch',

  // Blocking, upkeep, and other clients' jobs around a pause.
  wake: 'wake:',
  swept: 'swept',
  watched: 'watched',
  roused: 'roused',
  cursors: 'cursors',
  atRisk: 'at-risk',
  heard: 'heard',
};

/** After the `base` of `fleetPrefixes`. */
const FLEET = {
  format: FORMAT_KEY,
  encryption: ENCRYPTION_KEY,
  queues: 'queues',
  nodes: 'nodes',
  heartbeats: 'heartbeats',
  nodeLimits: 'node-limits',
  nodeLimitsOf: 'node-limits-of:',
  nodeStarts: 'node-starts',
  backlogTurn: 'backlog-turn',
  catalog: 'catalog',
  sharedLimits: 'shared-limits',
  selection: 'selection:',
  selections: 'selections',
  selectionSizes: 'selection-sizes',
  audit: 'audit:',
  auditBook: 'audit-book',
};

/** After the `base` of `blobPrefixes`. */
const BLOBS = {
  blobRecords: 'records',
  blobIndex: 'index',
  blobsDue: 'due',
  movedBlobsDue: 'moved-due',
};

/** After the `base` of `sharedLimitPrefixes`. A permit has a lock there too, as a task has in its shard. */
const SHARED_LIMIT = {
  budget: 'budget',
  budgetStarts: 'starts',
  grants: 'grants',
  permits: 'permits',
  lapsedPermits: 'lapsed',
  askers: 'askers',
  shares: 'shares',
};

export const KEYS_AFTER_BASE = { ...BULLMQ, ...FLEET, ...BLOBS, ...SHARED_LIMIT };
export const KEY_NAMES = { ...KEYS_AFTER_BASE, ...KEYS_AFTER_OWN, ...OF_A_TASK };

export type KeyName = keyof typeof KEYS_AFTER_BASE | keyof typeof KEYS_AFTER_OWN;

export function redisKey({ base, own }: Prefixes, name: KeyName, id = ''): string {
  return (name in KEYS_AFTER_OWN ? own : base) + KEY_NAMES[name] + id;
}

/** What goes with a deleted shard. Its other keys have gone with its tasks and schedules, or expire. */
export function keysOfShard(shard: Prefixes): string[] {
  // A late resend must stay harmless, and a new epoch would have workers declare the queue's schedules again.
  const staying: KeyName[] = ['sent', 'forestalled', 'barred', 'scheduleEpoch'];
  const names = (Object.keys({ ...BULLMQ, ...KEYS_AFTER_OWN }) as KeyName[]).filter((name) => !staying.includes(name));
  return [
    ...names.map((name) => redisKey(shard, name)).filter((key) => !key.endsWith(':')),
    ...['completed', 'failed'].flatMap((set) => [redisKey(shard, 'sizes', set), redisKey(shard, 'ours', set)]),
  ];
}

/** For the keys that belong to no queue. */
export function fleetPrefixes(namespace: string): Prefixes {
  return withoutOwnKeys(fleetPrefix(namespace));
}

export function blobPrefixes(namespace: string): Prefixes {
  return withoutOwnKeys(`${namespace}:blobs:{${namespace}}:`);
}

export function sharedLimitPrefixes(namespace: string, name: string): Prefixes {
  return withoutOwnKeys(`${namespace}:limit:{${name}}:`);
}

function withoutOwnKeys(base: string): Prefixes {
  return { base, own: `${base}-` };
}

export const blobChunkKey = (namespace: string, id: string, index: number) => `${namespace}:blob:{${id}}:${index}`;

export const tokensKey = (namespace: string) => `${namespace}:tokens:{${namespace}}`;
