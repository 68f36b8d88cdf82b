import type { BackoffOptions } from '../definitions/backoff.js';
import type { Meta } from '../run/context.js';
import type { Duration, Moment } from '../data/duration.js';
import type { TaskId } from '../data/ids.js';
import type { QueueRef } from '../definitions/queue.js';
import type { Schema } from '../definitions/schema.js';
import type { Task } from '../definitions/task.js';
import type { TaskInfo } from '../data/task-info.js';
import type { ChildOutcome, FanOutCounts, FanOutId, FanOutOptions } from '../fan-out/types.js';
import type { SeriesRules } from '../recurrence/series-rules.js';
import type { WatchEvent, WatchOptions } from '../watch/events.js';

/** The options that every run of a series can have too. */
export interface RunOptions {
  /** Needed when the task is given by name. */
  queue?: QueueRef;
  attempts?: number;
  backoff?: Duration | BackoffOptions;
  timeout?: Duration;
  /** The task expires if it has not started this long after it was due. */
  expiresIn?: Duration;
  meta?: Meta;
  /** Takes the place of the definition's `key.of`. */
  key?: string | number;
  /** A whole number within ±1,000,000. Lower runs sooner. */
  priority?: number;
  /** How long the outcome outlives the queue's retention. */
  keepResult?: Duration;
}

export interface EnqueueOptions extends RunOptions {
  /** A duplicate returns the first task's UUID, until that task ends or, with `for`, for that long. One that will never start holds nothing. */
  unique?: { key: string | number; for?: Duration };
  /** A burst becomes one run with the last input, `wait` after the last call. */
  debounce?: { key: string | number; wait: Duration };
  /** From `newId` or an `OUTCOME_UNKNOWN` error. Sending it again makes no second task. */
  id?: string;
}

export interface EnqueueManyOptions extends Omit<EnqueueOptions, 'id'> {
  /** Receives the UUIDs as they are written. With it `enqueueMany` collects nothing. */
  onBatch?: (ids: string[]) => unknown;
}

export interface PrepareOptions extends EnqueueOptions {
  /** As for `enqueueIn`. It counts from `enqueuePrepared`, or in an outbox from the insert. */
  delay?: Duration;
  /** As for `enqueueAt`. */
  at?: Moment;
}

/** A task that is checked and not yet sent. */
export interface Prepared<Result = unknown> {
  id: TaskId<Result>;
  /** ASCII text to store, and to pass to `enqueuePrepared`. */
  record: string;
}

export type Recurrence = Duration | { cron: string; timezone?: string } | { every: Duration };

export interface SeriesOptions extends RunOptions {
  /** The series' identity within its queue. Without one, that is its task, period and input. */
  name?: string;
  overlap?: SeriesRules['overlap'];
  catchUp?: SeriesRules['catchUp'];
  startAt?: Moment;
  endAt?: Moment;
  limit?: number;
}

export type DequeueOutcome = 'cancelled' | 'cancelling' | 'finished' | 'not-found';

export interface ResultOptions {
  /** Without one, `result` waits until the task ends or the producer closes. */
  timeout?: Duration;
  signal?: AbortSignal;
}

export interface SignalOptions {
  /** A run takes one signal with this key, of whatever name. Another is dropped without an error, also after its end. */
  idempotencyKey?: string | number;
}

/** A definition, or a task's name. */
export type TaskRef<Input = unknown, Result = unknown> = Task<Input, Result> | string;

/** The input may be left out where `undefined` is a valid one. */
export type InputAnd<Input, Options> = undefined extends Input
  ? [input?: Input, options?: Options]
  : [input: Input, options?: Options];

/** What a workflow's definition adds to a task's type, so that `signal` can check names and values. */
export interface HasSignals<Signals> {
  readonly signals: { readonly [Name in keyof Signals]: Schema<Signals[Name], unknown> };
}

declare const dataType: unique symbol;

/** What a workflow's definition adds to a task's type, so that `data` knows what it gives. */
export interface HasData<Data> {
  readonly version: number;
  readonly [dataType]?: Data;
}

export interface Producer {
  enqueue<Input, Result>(
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, EnqueueOptions>
  ): Promise<TaskId<Result>>;
  enqueueIn<Input, Result>(
    delay: Duration,
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, EnqueueOptions>
  ): Promise<TaskId<Result>>;
  enqueueAt<Input, Result>(
    moment: Moment,
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, EnqueueOptions>
  ): Promise<TaskId<Result>>;
  /** Not atomic: it stops at the first failure, whose error has `index` and the `ids` written. */
  enqueueMany<Input, Result>(
    task: TaskRef<Input, Result>,
    inputs: Iterable<NoInfer<Input>> | AsyncIterable<NoInfer<Input>>,
    options?: EnqueueManyOptions | ((input: Input, index: number) => EnqueueOptions | undefined),
  ): Promise<TaskId<Result>[]>;
  /** Checks a task and encodes it as text, to be stored in a database's transaction. It does no I/O. */
  prepare<Input, Result>(
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, PrepareOptions>
  ): Promise<Prepared<Result>>;
  /** Enqueues records from `prepare` in their order, and returns their UUIDs. A repeat within 16 minutes is harmless. */
  enqueuePrepared(records: readonly string[]): Promise<string[]>;
  /**
   * Enqueues a child for each input, and one task that ends when they all have. Resolves with that task's UUID once every
   * child is written. If it rejects with an `id`, the writing has stopped, and the `written` children go on.
   */
  fanOut<Input, Result>(
    task: TaskRef<Input, Result>,
    inputs: Iterable<NoInfer<Input>> | AsyncIterable<NoInfer<Input>>,
    options?: FanOutOptions | ((input: Input, index: number) => RunOptions | undefined),
  ): Promise<FanOutId<Result>>;
  /** The children of a fan-out that have ended, by index. It does not wait for the others. */
  children<Result>(id: FanOutId<Result>): AsyncIterableIterator<ChildOutcome<Result>>;
  children<Result = unknown>(id: string): AsyncIterableIterator<ChildOutcome<Result>>;
  children<Result>(task: Task<never, Result>, id: string): AsyncIterableIterator<ChildOutcome<Result>>;
  /** Returns the UUID of the series. Registering the same series again changes nothing. */
  enqueueEvery<Input, Result>(
    recurrence: Recurrence,
    task: TaskRef<Input, Result>,
    ...rest: InputAnd<NoInfer<Input>, SeriesOptions>
  ): Promise<string>;

  /** Cancels a task or ends a series. */
  dequeue(target: string | { schedule: string; queue?: QueueRef }): Promise<DequeueOutcome>;

  get(id: FanOutId): Promise<(TaskInfo<undefined, FanOutCounts> & { progress: FanOutCounts }) | undefined>;
  get<Result = unknown>(id: TaskId<Result>): Promise<TaskInfo<unknown, Result> | undefined>;
  get<Input, Result>(task: Task<Input, Result>, id: string): Promise<TaskInfo<Input, Result> | undefined>;

  /**
   * Of a workflow run in any state: its `ctx.data`, or for a function its finished steps' results by name.
   * Undefined unless the id is that of a run which has begun and is still stored.
   */
  data<Data = Record<string, unknown>>(id: string): Promise<Data | undefined>;
  data<Data = Record<string, unknown>>(workflow: HasData<Data>, id: string): Promise<Data | undefined>;

  /** Resolves with the result, or rejects with `TASK_FAILED`, `TASK_CANCELLED`, `TASK_EXPIRED` or `NOT_FOUND`. */
  result<Result = unknown>(id: TaskId<Result>, options?: ResultOptions): Promise<Result>;
  result<Result>(task: Task<never, Result>, id: string, options?: ResultOptions): Promise<Result>;

  /** Every value that the task emits, once and in order, with its latest state and progress. The last event is its end. */
  watch<Result = unknown>(id: TaskId<Result>, options?: WatchOptions): AsyncIterableIterator<WatchEvent<Result>>;
  watch<Result>(
    task: Task<never, Result>,
    id: string,
    options?: WatchOptions,
  ): AsyncIterableIterator<WatchEvent<Result>>;

  /** Sends a value to a workflow run's `waitFor`. One that comes early is kept. */
  signal(id: string, name: string, value?: unknown, options?: SignalOptions): Promise<void>;
  signal<Signals, Name extends keyof Signals & string>(
    workflow: HasSignals<Signals>,
    id: string,
    name: Name,
    value: NoInfer<Signals[Name]>,
    options?: SignalOptions,
  ): Promise<void>;

  /** An id to store before the task is sent. On a sharded queue it is found sooner if given the task's keys. */
  newId<Result>(
    task: TaskRef<never, Result>,
    options?: Pick<EnqueueOptions, 'queue' | 'key' | 'unique' | 'debounce'>,
  ): TaskId<Result>;

  /** Sends what is pending and closes the connections. It waits neither for a `result` nor for the rest of a stream. */
  close(): Promise<void>;
}
