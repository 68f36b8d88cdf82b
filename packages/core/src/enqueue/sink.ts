import type { FinalState, TaskInfo } from '../data/task-info.js';
import type { BackoffCurve } from '../definitions/backoff.js';
import type { QueueRef } from '../definitions/queue.js';
import type { KeyLimits } from '../definitions/task.js';
import type { ErrorRecord } from '../errors/error-record.js';
import type { FanOutSink } from '../fan-out/types.js';
import type { TaskRecord } from '../prepared/record.js';
import type { SeriesRules } from '../recurrence/series-rules.js';
import type { StoredData } from '../run/stored-data.js';
import type { FeedPage, FeedRequest } from '../watch/feed.js';
import type { DequeueOutcome, EnqueueOptions, Recurrence, SeriesOptions } from './producer.js';

/**
 * Where a producer's calls go once they are checked: Redis, a pool's channel or a recorder. So that a pool can relay any
 * member unseen, each is asynchronous, and takes and returns plain data. An AbortSignal may come last.
 */
export interface Sink extends FanOutSink {
  /** Resolves with the task's id, or that of the task which it duplicates. */
  add(prepared: PreparedTask): Promise<string>;
  addChunk(chunk: PreparedTask[], chain: Chain): Promise<ChunkOutcome>;
  /** Resolves with the task's record. It does no I/O. */
  toRecord(id: string, prepared: PreparedTask): Promise<string>;
  addRecords(records: TaskRecord[]): Promise<ChunkOutcome>;
  addSeries(series: PreparedSeries): Promise<string>;
  dequeue(target: string | { schedule: string; queue: string }): Promise<DequeueOutcome>;
  get(id: string): Promise<TaskInfo | undefined>;
  /** Resolves with undefined if there is no such task, and without `stored` unless it is a run that has begun. */
  readData(id: string): Promise<{ task: string; stored?: StoredData } | undefined>;
  /** Resolves with undefined if there is no such task. With `task`, one of another name is refused at once. */
  waitForEnd(wait: { id: string; task?: string; timeout?: number }, signal?: AbortSignal): Promise<TaskEnd | undefined>;
  /** Waits for a page that tells the watcher something new. Resolves with undefined if there is no such task. */
  readFeed(request: FeedRequest, signal: AbortSignal): Promise<FeedPage | undefined>;
  signal(signal: CheckedSignal): Promise<void>;
}

export interface CheckedSignal {
  id: string;
  /** A run of another name is refused. */
  workflow?: string;
  name: string;
  /** Text from `encode`. */
  value: string;
  idempotencyKey?: string;
}

/** A task with the options that were passed for it. Times are milliseconds, and `data` and `meta` text from `encode`. */
export interface CheckedTask {
  name: string;
  data: string;
  meta?: string;
  id?: string;
  attempts?: number;
  backoff?: BackoffCurve;
  timeout?: number;
  priority?: number;
  delay?: number;
  at?: number;
  expiresIn?: number;
  keepResult?: number;
  /** Without `keyLimits`, a worker finds the key's group before the task can run. */
  key?: string;
  keyLimits?: KeyLimits;
  unique?: { key: string; for?: number };
  /** The key of a burst. `delay` is its wait. */
  debounce?: string;
  /** It was given by name, with an option that a workflow does not take. */
  unlessWorkflow?: boolean;
}

export interface PreparedTask {
  queue: QueueRef;
  task: CheckedTask;
  isByName: boolean;
  /** As the caller wrote them, for a recorder to show. */
  options: EnqueueOptions | undefined;
}

export interface PreparedSeries {
  queue: QueueRef;
  task: CheckedTask;
  name: string | undefined;
  rules: SeriesRules;
  /** These two are as the caller wrote them, for a recorder to show. */
  recurrence: Recurrence;
  options: SeriesOptions;
}

/** Ties tasks together so that none is written once an earlier one has failed. */
export interface Chain {
  failed: boolean;
}

export interface ChunkOutcome {
  /** Of the tasks that were written. */
  ids: string[];
  /** Of the first that was not. */
  failure?: { error: unknown; index: number };
}

export interface TaskEnd {
  state: FinalState;
  /** Text from `encode`. */
  result?: string;
  error?: ErrorRecord;
}
