import { toMillis, type Duration } from '../data/duration.js';
import {
  checkBoolean,
  checkChoice,
  checkIdentifier,
  checkInteger,
  checkName,
  checkOptions,
  invalid,
} from '../errors/validate.js';

export interface RateLimitOptions {
  max: number;
  per: Duration;
}

export interface RateLimit {
  readonly max: number;
  readonly per: number;
}

/** `false` keeps none. What is left out has its default. */
export type RetentionOptions = false | { count?: number; age?: Duration; bytes?: number };

export interface Retention {
  readonly count: number;
  readonly age: number;
  readonly bytes?: number;
}

export interface QueueOptions {
  name: string;
  /** How many of its tasks may run at once across the fleet. Unlimited by default. */
  concurrency?: number;
  /** How many may start in any span of `per`, across the fleet. */
  rateLimit?: RateLimitOptions;
  /** `failed` covers cancelled and expired tasks too. */
  keep?: false | { completed?: RetentionOptions; failed?: RetentionOptions };
  /** What becomes of a task whose worker died. `'fail'` is for work that must never repeat. */
  onOrphan?: 'retry' | 'fail';
  /** Adopt an existing BullMQ queue. */
  bullmq?: { prefix?: string; name?: string };
  /** With `false`, its tasks write nothing to BullMQ's event stream, which spares Redis work. True by default. */
  bullmqEvents?: boolean;
  /** Spread the queue over this many hash slots of a Redis Cluster. */
  shards?: number;
}

export interface QueueDefinition {
  readonly kind: 'queue';
  readonly name: string;
  readonly concurrency?: number;
  readonly rateLimit?: RateLimit;
  readonly keep: { readonly completed: Retention; readonly failed: Retention };
  /** The parts of `keep` that the options gave. The others have a default that is more than its count and age. */
  readonly writtenKeep: Partial<QueueDefinition['keep']>;
  readonly onOrphan: 'retry' | 'fail';
  readonly bullmq?: { readonly prefix: string; readonly name: string };
  readonly bullmqEvents: boolean;
  readonly shards: number;
}

/** A name alone takes the queue as others have defined it. */
export type QueueRef = QueueDefinition | string;

export const DEFAULT_QUEUE = 'default';
export const DEFAULT_KEEP: QueueDefinition['keep'] = {
  completed: { count: 10_000, age: 86_400_000 },
  failed: { count: 100_000, age: 14 * 86_400_000 },
};
const MAX_SHARDS = 256;

export function defineQueue(options: QueueOptions): QueueDefinition {
  const known = ['name', 'concurrency', 'rateLimit', 'keep', 'onOrphan', 'bullmq', 'bullmqEvents', 'shards'];
  checkOptions(options, known, 'the options of defineQueue');
  const name = checkIdentifier(options.name, 'The queue name');
  const { concurrency, rateLimit, keep = {}, onOrphan = 'retry', bullmq, bullmqEvents = true, shards = 1 } = options;
  checkInteger(shards, 'shards', 1, MAX_SHARDS);
  if (bullmq && shards > 1) throw invalid('shards', '1 for an adopted BullMQ queue', shards);
  if (keep !== false) checkOptions(keep, ['completed', 'failed'], 'keep');
  const [completed, failed] = (['completed', 'failed'] as const).map((state) => {
    const given = keep && keep[state];
    return given === undefined ? undefined : toRetention(given, DEFAULT_KEEP[state], `keep.${state}`);
  });

  const definition: QueueDefinition = {
    kind: 'queue',
    name,
    concurrency: concurrency === undefined ? undefined : checkInteger(concurrency, 'concurrency', 0),
    rateLimit: rateLimit === undefined ? undefined : toRateLimit(rateLimit, 'rateLimit'),
    keep: { completed: completed ?? DEFAULT_KEEP.completed, failed: failed ?? DEFAULT_KEEP.failed },
    writtenKeep: { completed, failed },
    onOrphan: checkChoice(onOrphan, ['retry', 'fail'], 'onOrphan'),
    bullmq: bullmq === undefined ? undefined : toAdoption(bullmq, name),
    bullmqEvents: checkBoolean(bullmqEvents, 'bullmqEvents'),
    shards,
  };
  checkDivisible(definition, shards);
  return Object.freeze(definition);
}

/** Each shard gets a whole part of a queue's limit, and one that got none would never run its tasks. */
export function checkDivisible(
  { concurrency, rateLimit }: { concurrency?: number | false; rateLimit?: RateLimit | false },
  shards: number,
): void {
  const expected = `at least ${shards}, since each of the queue's ${shards} shards gets a whole part of it`;
  if (concurrency && concurrency < shards) throw invalid('concurrency', `0 or ${expected}`, concurrency);
  if (rateLimit && rateLimit.max < shards) throw invalid('rateLimit.max', expected, rateLimit.max);
}

export function toRateLimit(options: RateLimitOptions, argument: string): RateLimit {
  checkOptions(options, ['max', 'per'], argument);
  return { max: checkInteger(options.max, `${argument}.max`, 1), per: toMillis(options.per, `${argument}.per`, 1) };
}

export function toRetention(options: RetentionOptions, defaults: Retention, argument: string): Retention {
  if (options === false) return { ...defaults, count: 0 };
  checkOptions(options, ['count', 'age', 'bytes'], argument);
  const { count = defaults.count, age = defaults.age, bytes = defaults.bytes } = options;
  return {
    count: checkInteger(count, `${argument}.count`, 0),
    age: toMillis(age, `${argument}.age`),
    ...(bytes !== undefined && { bytes: checkInteger(bytes, `${argument}.bytes`, 0) }),
  };
}

function toAdoption(options: NonNullable<QueueOptions['bullmq']>, queue: string): QueueDefinition['bullmq'] {
  checkOptions(options, ['prefix', 'name'], 'bullmq');
  const { prefix = 'bull', name = queue } = options;
  if (checkName(name, 'bullmq.name').includes(':')) throw invalid('bullmq.name', 'free of colons, as in BullMQ', name);
  return { prefix: checkName(prefix, 'bullmq.prefix'), name };
}

function isQueueDefinition(value: unknown): value is QueueDefinition {
  return (value as Partial<QueueDefinition> | undefined)?.kind === 'queue';
}

export function checkQueueRef(queue: unknown, argument: string): QueueRef {
  if (isQueueDefinition(queue)) return queue;
  if (typeof queue === 'string') return checkIdentifier(queue, argument);
  throw invalid(argument, 'a queue name or the result of defineQueue', queue);
}

export function queueName(queue: QueueRef): string {
  return typeof queue === 'string' ? queue : queue.name;
}
