import { DEFAULT_BACKOFF, toBackoffCurve, type Backoff, type BackoffCurve, type BackoffFunction } from './backoff.js';
import type { TaskContext } from '../run/context.js';
import { toMillis, type Duration } from '../data/duration.js';
import type { ErrorRecord } from '../errors/error-record.js';
import { checkQueueRef, DEFAULT_QUEUE, toRateLimit } from './queue.js';
import type { QueueRef, RateLimit, RateLimitOptions } from './queue.js';
import { checkSchema, type Schema } from './schema.js';
import { checkSharedLimit, type SharedLimitDefinition } from './shared-limit.js';
import { checkBoolean, checkFunction, checkInteger, checkName, checkOptions, invalid } from '../errors/validate.js';

export type Run<Input, Result> = (input: Input, ctx: TaskContext<Input>) => Result | Promise<Result>;

export interface KeyOptions<Input> {
  /** The tenant, account or host that a task belongs to. */
  of: (input: Input) => string | number | bigint;
  /** How many tasks of one key may run at once across the fleet. 1 by default. */
  concurrency?: number;
  /** One at a time and strictly in order: a task that is backing off holds up its key. */
  ordered?: boolean;
  rateLimit?: RateLimitOptions;
  /** Tasks of one queue that name the same group share their keys' limits. */
  group?: string;
}

export interface KeyLimits {
  readonly group: string;
  readonly concurrency: number;
  readonly ordered: boolean;
  readonly rateLimit?: RateLimit;
}

/** The input of an `onFailure` task. */
export interface TaskFailure<Input = unknown> {
  id: string;
  task: string;
  queue: string;
  input: Input;
  attempts: number;
  error: ErrorRecord;
}

/** The options that tasks and batch tasks share. */
export interface CommonTaskOptions<Input, Parsed> {
  name: string;
  queue?: QueueRef;
  input?: Schema<Input, Parsed>;
  /** 10 by default. */
  attempts?: number;
  /** By default one second, doubling with jitter up to an hour. */
  backoff?: Backoff;
  /** For one attempt. 30 minutes by default. */
  timeout?: Duration;
  /** Enqueued durably, with a `TaskFailure` as its input, when this task fails for good. */
  onFailure?: AnyTask;
  key?: KeyOptions<Parsed>;
  /** A budget that it shares with tasks of any queue, beside the limits of its key and its queue. */
  sharedLimit?: SharedLimitDefinition;
}

/**
 * `Input` is what producers pass, `Parsed` what the handler receives, `Returned` what the handler returns, and
 * `Result` what is stored. They differ only where a schema transforms.
 */
export interface TaskOptions<Input, Result, Parsed = Input, Returned = Result> extends CommonTaskOptions<
  Input,
  Parsed
> {
  output?: Schema<Returned, Result>;
  run?: Run<Parsed, Returned>;
}

/** What a task's definition says, apart from its code. It is plain data, so it can describe a task in another process. */
export interface TaskSettings {
  readonly name: string;
  readonly queue: QueueRef;
  readonly attempts: number;
  /** Milliseconds. A workflow has none. */
  readonly timeout: number | undefined;
  readonly onFailure?: { readonly name: string; readonly queue: QueueRef };
  readonly keyLimits?: KeyLimits;
  readonly sharedLimit?: SharedLimitDefinition;
  readonly batch?: { readonly size: number; readonly wait: number };
  /** Set on a workflow, which keeps a journal and finishes on the version that it started on. */
  readonly version?: number;
}

declare const types: unique symbol;

/** Anything that can be enqueued: a task, a batch task or a workflow. */
export interface Task<Input = unknown, Result = unknown> extends TaskSettings {
  readonly kind: 'task';
  readonly input?: Schema;
  readonly output?: Schema;
  readonly backoff: BackoffCurve | BackoffFunction;
  readonly keyOf?: (input: never) => unknown;
  /** Absent from a contract. That of a batch task takes an array of contexts. */
  readonly run?: (input: never, ctx: never) => unknown;
  readonly [types]?: (input: Input) => Result;
}

export type AnyTask = Task<never, unknown>;
export type InputOf<Of> = Of extends Task<infer Input, unknown> ? Input : never;
export type ResultOf<Of> = Of extends Task<never, infer Result> ? Result : never;

export interface TaskDefinition<Input = unknown, Result = unknown, Parsed = Input, Returned = Result> extends Task<
  Input,
  Result
> {
  /** The same task with a handler, which keeps that code out of the programs that only enqueue. */
  implement(run: Run<Parsed, Returned>): TaskDefinition<Input, Result, Parsed, Returned>;
}

const DEFAULT_ATTEMPTS = 10;
export const DEFAULT_TIMEOUT = 30 * 60_000;
export const COMMON_TASK_OPTIONS = [
  'name',
  'queue',
  'input',
  'attempts',
  'backoff',
  'timeout',
  'onFailure',
  'key',
  'sharedLimit',
];

export function defineTask<Input, Parsed, Returned, Result>(
  options: TaskOptions<Input, Result, Parsed, Returned> & {
    input: Schema<Input, Parsed>;
    output: Schema<Returned, Result>;
  },
): TaskDefinition<Input, Result, Parsed, Returned>;
export function defineTask<Input, Parsed, Result>(
  options: TaskOptions<Input, Result, Parsed> & { input: Schema<Input, Parsed> },
): TaskDefinition<Input, Result, Parsed>;
export function defineTask<Input = unknown, Result = unknown>(
  options: TaskOptions<Input, Result>,
): TaskDefinition<Input, Result>;
export function defineTask(options: TaskOptions<unknown, unknown>): TaskDefinition {
  checkOptions(options, [...COMMON_TASK_OPTIONS, 'output', 'run'], 'the options of defineTask');
  const contract = { ...toTask(options), output: checkSchema(options.output, 'output') };
  const implement = (run: Run<unknown, unknown>): TaskDefinition =>
    Object.freeze({ ...contract, run: checkFunction(run, 'run'), implement });
  return options.run === undefined ? Object.freeze({ ...contract, implement }) : implement(options.run);
}

/** Checks the common options and fills in their defaults. */
export function toTask<Input, Parsed>(options: CommonTaskOptions<Input, Parsed>): Omit<Task, typeof types> {
  const name = checkName(options.name, 'The task name');
  const { queue = DEFAULT_QUEUE, attempts = DEFAULT_ATTEMPTS, backoff = DEFAULT_BACKOFF, key, onFailure } = options;
  if (onFailure !== undefined && !isTask(onFailure)) throw invalid('onFailure', 'a task definition', onFailure);
  return {
    kind: 'task',
    name,
    queue: checkQueueRef(queue, 'queue'),
    input: checkSchema(options.input, 'input'),
    attempts: checkInteger(attempts, 'attempts', 1),
    backoff: typeof backoff === 'function' ? backoff : toBackoffCurve(backoff, 'backoff'),
    timeout: toMillis(options.timeout ?? DEFAULT_TIMEOUT, 'timeout', 1),
    onFailure: onFailure && { name: onFailure.name, queue: onFailure.queue },
    keyLimits: key === undefined ? undefined : toKeyLimits(key, name),
    keyOf: key?.of,
    sharedLimit: checkSharedLimit(options.sharedLimit),
  };
}

function toKeyLimits(options: KeyOptions<never>, task: string): KeyLimits {
  checkOptions(options, ['of', 'concurrency', 'ordered', 'rateLimit', 'group'], 'key');
  checkFunction(options.of, 'key.of');
  const { concurrency = 1, ordered = false, rateLimit, group = task } = options;
  if (checkBoolean(ordered, 'key.ordered') && concurrency !== 1) {
    throw invalid('key.concurrency', '1 when key.ordered is true', concurrency);
  }
  return {
    group: checkName(group, 'key.group'),
    concurrency: checkInteger(concurrency, 'key.concurrency', 1),
    ordered,
    rateLimit: rateLimit === undefined ? undefined : toRateLimit(rateLimit, 'key.rateLimit'),
  };
}

export function isTask(value: unknown): value is AnyTask {
  return (value as Partial<Task> | undefined)?.kind === 'task';
}
