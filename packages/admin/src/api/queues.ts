import type { QueueOptions, RateLimit, RateLimitOptions, Retention, RetentionOptions, TaskState } from '@drover/core';
import type { Explanation } from './explanations.js';

export const DRAINED_STATES: TaskState[] = ['scheduled', 'waiting', 'retrying'];

export interface QueueAdmin {
  /** Every queue, by name. Counting reads sizes and counters, so it takes no longer with more tasks. */
  list(): Promise<QueueReport[]>;
  get(name: string): Promise<QueueReport | undefined>;
  /** What keeps its waiting tasks from starting now, most binding first. Empty if nothing does. `NOT_FOUND` without the queue. */
  explain(name: string): Promise<Explanation[]>;
  /** Limits given here are an operator's, as with `update`. `CONFLICT` if the queue exists. */
  create(queue: string | Omit<QueueOptions, 'onOrphan' | 'bullmqEvents'>): Promise<QueueReport>;
  update(name: string, changes: QueueChanges): Promise<QueueReport>;
  /** Running tasks finish, and no other starts. */
  pause(name: string): Promise<void>;
  resume(name: string): Promise<void>;
  /** Ends the hold that a handler asked for, if there is one. A pause stays. */
  endHold(name: string): Promise<void>;
  /**
   * Deletes the tasks that are waiting, scheduled or retrying. Resolves with how many.
   * `selection`, from a dry run of `tasks.bulk`, limits it to those that were counted.
   */
  drain(name: string, options?: { selection?: string }): Promise<number>;
  /**
   * `CONFLICT` while unfinished tasks, schedules or runs that need attention remain. `force` deletes them too.
   * If live nodes still serve it, they bring it back empty, and it resolves with their names.
   */
  delete(name: string, options?: { force?: boolean }): Promise<{ servedBy: string[] } | undefined>;
}

/** An operator's values, which outrank those in code. `null` clears one, and the value in code applies again. */
export interface QueueChanges {
  /** Across the fleet. 0 pauses. */
  concurrency?: number | null;
  rateLimit?: RateLimitOptions | null;
  keep?: false | { completed?: RetentionOptions | null; failed?: RetentionOptions | null } | null;
}

export interface QueueReport {
  name: string;
  paused: boolean;
  /** The end of the hold that a handler asked for, while that lasts. */
  heldUntil?: Date;
  /** The limits in force. Absent means unlimited. */
  concurrency?: number;
  rateLimit?: RateLimit;
  keep: { completed: Retention; failed: Retention };
  /** Which of them an operator has set. */
  overridden: ('concurrency' | 'rateLimit' | 'keep')[];
  /** Which halves of `keep`, if it is among them. */
  overriddenKeep?: ('completed' | 'failed')[];
  onOrphan: 'retry' | 'fail';
  /** Whether its tasks write to BullMQ's event stream. Only its definition sets this. */
  bullmqEvents: boolean;
  /** The BullMQ queue that it adopts. */
  bullmq?: { prefix: string; name: string };
  shards: number;
  /** The tasks that are stored now. */
  counts: Record<TaskState, number>;
  /** Since the queue was created, whatever the retention. The difference between two reports is its throughput. */
  totals: { completed: number; failed: number };
  /** Milliseconds that the oldest ready task has waited. Absent if none is ready. */
  oldestWaitingAge?: number;
  schedules: number;
  /** Milliseconds since the most overdue schedule was due. Absent if none is. */
  scheduleOverdue?: number;
  /** The live nodes that serve it. */
  nodes: QueueNode[];
  /** The task names that those nodes have handlers for. */
  tasks: string[];
  /** For people: for example, that no live node has a handler for what is waiting. */
  warnings: QueueWarning[];
  /** What `explain` gives. */
  reasons: Explanation[];
  /** How many tasks one more worker could start now: those that lack only a node or a slot. */
  readyTasks: number;
  /** Whether its `reasons` hold up more than a few tasks, or for more than a moment. */
  behind: boolean;
}

export interface QueueNode extends QueueActivity {
  id: string;
  name: string;
}

/** What one node does for one queue. The last three count from its start; their differences give mean latencies. */
export interface QueueActivity {
  running: number;
  runs: number;
  /** Milliseconds spent in handlers. */
  runTime: number;
  /** Milliseconds that those runs had waited since they became ready. */
  waitTime: number;
}

export interface QueueWarning {
  type: 'no-node' | 'no-handler' | 'no-version' | 'no-secret' | 'pool-down';
  message: string;
  /** The task names concerned. */
  tasks?: string[];
  /** Of `no-version`: the versions that runs wait for. */
  versions?: { task: string; version: number }[];
  /** Of `no-secret`: those of the secrets that tasks wait for. Empty if any secret would do. */
  fingerprints?: string[];
  /** Of `pool-down`. */
  pool?: string;
}

export interface KeyAdmin {
  /** The keys with the most waiting tasks, largest first, then any other that is held, paused or changed. */
  list(queue: string, options?: { limit?: number }): Promise<KeyReport[]>;
  get(key: KeyRef): Promise<KeyReport>;
  update(key: KeyRef, changes: KeyChanges): Promise<KeyReport>;
  /** Running tasks finish, and no other of this key starts. */
  pause(key: KeyRef): Promise<void>;
  resume(key: KeyRef): Promise<void>;
  /** Ends the hold that a handler asked for, if there is one. A pause stays. */
  endHold(key: KeyRef): Promise<void>;
}

export interface KeyRef {
  queue: string;
  /** The definition's `key.group`, which is the task's name by default. */
  group: string;
  key: string;
}

/** `null` clears an operator's value, and the value in code applies again. */
export interface KeyChanges {
  concurrency?: number | null;
  rateLimit?: RateLimitOptions | null;
}

export interface KeyReport extends KeyRef {
  /** Tasks that the key holds back. */
  waiting: number;
  /** Tasks that it has let through, which are running or about to. */
  active: number;
  paused: boolean;
  /** The end of the hold that a handler asked for, while that lasts. */
  heldUntil?: Date;
  /** The limits in force, if they are known: an idle key has only an operator's. */
  concurrency?: number;
  rateLimit?: RateLimit;
  overridden: ('concurrency' | 'rateLimit')[];
}
