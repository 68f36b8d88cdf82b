import type { Blobs } from '../data/blobs.js';
import type { Duration } from '../data/duration.js';
import { hasCode } from '../errors/drover-error.js';
import type { Journal } from './journal.js';
import type { Producer } from '../enqueue/producer.js';

/** What a worker's `setup` returns. Add its members with `declare module 'drovermq' { interface Deps { … } }`. */
export interface Deps {}

export type Meta = Record<string, unknown>;

/** One value that survives a crash or a retry. */
export interface Checkpoint {
  get<Value = unknown>(): Promise<Value | undefined>;
  /** Rejects with `LEASE_LOST` if the task has passed to another worker. */
  set(value: unknown): Promise<void>;
}

export interface TaskContext<Input = unknown> {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  readonly input: Input;
  readonly meta: Meta;
  /** Counted from 1. */
  readonly attempt: number;
  readonly maxAttempts: number;
  /** The slot of a recurring task; for any other, when it was first due. */
  readonly scheduledFor: Date;
  /** Its reason is a `DroverError`: `TASK_CANCELLED`, `TIMEOUT`, `LEASE_LOST` or `STOPPED`. */
  readonly signal: AbortSignal;
  readonly checkpoint: Checkpoint;
  readonly producer: Producer;
  readonly blobs: Blobs;
  readonly deps: Deps;
  /** Like `log`, it need not be awaited and never rejects. */
  readonly progress: (value: unknown) => Promise<void>;
  readonly log: (line: string) => Promise<void>;
  /** Ends this run, and runs the task again after `duration` without using an attempt. */
  readonly snooze: (duration: Duration) => never;
  /** In a pool, says that this process can take more work while the run finishes. Elsewhere it does nothing. */
  readonly ready: () => void;
}

/** What a context's signal tells, without the cost of making one. */
export interface Abortable {
  /** Undefined until the run is aborted. Unlike a signal's it can change, and the listeners hear of that: see `supersedes`. */
  readonly abortReason: unknown;
  /** Returns the function that stops listening. */
  onAbort(listener: () => void): () => void;
}

/** A cancelled workflow goes on, to undo its steps, so it must still hear that it has to stop. */
export function supersedes(reason: unknown, earlier: unknown): boolean {
  return hasCode(earlier, 'TASK_CANCELLED') && hasCode(reason, 'STOPPED', 'LEASE_LOST');
}

/** A context as Drover's own packages see it. Whoever runs a handler (worker, pool, test kit) provides one. */
export interface RunContext extends TaskContext {
  /** The stored input at first; the schema's output once the handler is called. */
  input: unknown;
  readonly journal: Journal;
  readonly abortable?: Abortable;
  /** Keeps the end of what the task printed. */
  readonly capture: (stream: 'stdout' | 'stderr', text: string) => void;
  /** In a pool, has the process killed unless the returned function is called within `timeout` and a grace period. */
  readonly watch?: (timeout: number) => () => void;
}

export type Middleware = (ctx: TaskContext, next: () => Promise<unknown>) => unknown;
