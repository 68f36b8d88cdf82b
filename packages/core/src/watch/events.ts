import type { FinalState, TaskState, Unopened } from '../data/task-info.js';
import type { ErrorRecord } from '../errors/error-record.js';

/** A value given to `ctx.emit`. */
export interface OutputEvent<Value = unknown> {
  cursor: string;
  type: 'output';
  value: Value;
  /** The `ctx.attempt` of the task or step that emitted it. */
  attempt: number;
  /** Counts the starts of the task. Unlike `attempt`, it rises after a lost worker, a snooze or an operator's retry too. */
  run: number;
  /** Of the workflow's step that emitted it. */
  path?: string;
}

/**
 * Some output is missing. After `limit` (the task's own), `memory` (Redis was nearly full) or `refused` (by Redis) no more
 * will come. `dropped` is output that made room for newer tasks', ten minutes or more after its task ended.
 * `encrypted` and `damaged` come only from `admin.tasks.watch`, for output that it cannot open.
 */
export interface TruncatedEvent {
  cursor: string;
  type: 'truncated';
  reason: 'limit' | 'memory' | 'refused' | 'dropped' | Unopened;
}

export interface ProgressEvent {
  cursor: string;
  type: 'progress';
  progress: unknown;
}

/** One with a final state is the last event. It has the `result`, or else the `error`. */
export type StateEvent<Result = unknown> = { cursor: string; type: 'state' } & (
  | { state: Exclude<TaskState, FinalState>; result?: undefined; error?: undefined }
  | { state: 'completed'; result: Result; error?: undefined }
  | { state: Exclude<FinalState, 'completed'>; result?: undefined; error: ErrorRecord }
);

export type WatchEvent<Result = unknown, Value = unknown> =
  OutputEvent<Value> | TruncatedEvent | ProgressEvent | StateEvent<Result>;

export interface WatchOptions {
  /** The `cursor` of the last event that was handled. Without one, or with `null` or `''`, it starts at the beginning. */
  after?: string | null;
  /** Ends the watch, which then throws the signal's reason. */
  signal?: AbortSignal;
}
