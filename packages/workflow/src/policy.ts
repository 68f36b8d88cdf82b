import { checkInteger, DEFAULT_BACKOFF, DEFAULT_TIMEOUT, toBackoffCurve, toMillis } from '@drover/core';
import type { Backoff, BackoffCurve, BackoffFunction, Duration } from '@drover/core';

export interface AttemptOptions {
  /** 3 for a step, 10 for an undo and 1 for a test, by default. */
  attempts?: number;
  /** By default one second, doubling with jitter up to an hour. */
  backoff?: Backoff;
  /** For one attempt. 30 minutes by default. */
  timeout?: Duration;
}

export interface Policy {
  readonly attempts: number;
  readonly backoff: BackoffCurve | BackoffFunction;
  readonly timeout: number;
}

export const ATTEMPT_OPTIONS = ['attempts', 'backoff', 'timeout'];

/** For the callbacks that only move values into or out of the data. */
export const SINGLE_ATTEMPT: Policy = { attempts: 1, backoff: DEFAULT_BACKOFF, timeout: DEFAULT_TIMEOUT };

export function toPolicy(options: AttemptOptions, defaultAttempts: number, owner: string): Policy {
  const { attempts = defaultAttempts, backoff = DEFAULT_BACKOFF, timeout = DEFAULT_TIMEOUT } = options;
  return {
    attempts: checkInteger(attempts, `attempts of ${owner}`, 1),
    backoff: typeof backoff === 'function' ? backoff : toBackoffCurve(backoff, `backoff of ${owner}`),
    timeout: toMillis(timeout, `timeout of ${owner}`, 1),
  };
}
