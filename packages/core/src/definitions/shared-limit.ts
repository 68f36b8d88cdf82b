import { checkIdentifier, checkInteger, checkOptions, invalid } from '../errors/validate.js';
import { toRateLimit, type RateLimit, type RateLimitOptions } from './queue.js';

export interface SharedLimitOptions {
  name: string;
  /** How many of its tasks may start in any span of `per`, in all queues together. */
  rateLimit?: RateLimitOptions;
  /** How many may run at once, in all queues together. */
  concurrency?: number;
}

export interface SharedLimitDefinition {
  readonly kind: 'sharedLimit';
  readonly name: string;
  readonly rateLimit?: RateLimit;
  readonly concurrency?: number;
}

/** One budget for tasks of any queue. Without numbers it limits nothing, but can still be held and paused. */
export function defineSharedLimit(options: SharedLimitOptions): SharedLimitDefinition {
  checkOptions(options, ['name', 'rateLimit', 'concurrency'], 'the options of defineSharedLimit');
  const { rateLimit, concurrency } = options;
  return Object.freeze({
    kind: 'sharedLimit',
    name: checkIdentifier(options.name, 'The name of a shared limit'),
    rateLimit: rateLimit === undefined ? undefined : toRateLimit(rateLimit, 'rateLimit'),
    concurrency: concurrency === undefined ? undefined : checkInteger(concurrency, 'concurrency', 0),
  });
}

export function checkSharedLimit(limit: unknown): SharedLimitDefinition | undefined {
  const given = limit as SharedLimitDefinition | undefined;
  if (given === undefined || given?.kind === 'sharedLimit') return given;
  throw invalid('sharedLimit', 'the result of defineSharedLimit', limit);
}
