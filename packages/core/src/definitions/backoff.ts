import { toMillis, type Duration } from '../data/duration.js';
import { checkOptions, invalid } from '../errors/validate.js';

export interface BackoffOptions {
  /** The wait after the first failed attempt. */
  delay?: Duration;
  /** Each wait is this many times the last. 2 by default. */
  factor?: number;
  /** The longest wait. One hour by default. */
  max?: Duration;
  /** Each wait is shortened by a random part of itself, up to this fraction. 0.2 by default; `false` is 0. */
  jitter?: number | boolean;
}

export type BackoffFunction = (attempt: number, error: Error) => Duration;
export type Backoff = Duration | BackoffOptions | BackoffFunction;

export interface BackoffCurve {
  readonly delay: number;
  readonly factor: number;
  readonly max: number;
  readonly jitter: number;
}

export const DEFAULT_BACKOFF: BackoffCurve = { delay: 1000, factor: 2, max: 3_600_000, jitter: 0.2 };

export function toBackoffCurve(backoff: unknown, argument: string): BackoffCurve {
  const isOptions = typeof backoff === 'object';
  if (isOptions) checkOptions(backoff, ['delay', 'factor', 'max', 'jitter'], argument);
  const options = (isOptions ? backoff : { delay: backoff }) as BackoffOptions;
  const delay = toMillis(options.delay ?? DEFAULT_BACKOFF.delay, isOptions ? `${argument}.delay` : argument);
  const max = toMillis(options.max ?? Math.max(delay, DEFAULT_BACKOFF.max), `${argument}.max`);
  const { factor = DEFAULT_BACKOFF.factor, jitter = true } = options;
  const spread = typeof jitter === 'boolean' ? Number(jitter) * DEFAULT_BACKOFF.jitter : jitter;
  if (!Number.isFinite(factor) || factor < 1) throw invalid(`${argument}.factor`, 'a number of at least 1', factor);
  if (!Number.isFinite(spread) || spread < 0 || spread > 1) {
    throw invalid(`${argument}.jitter`, 'a number from 0 to 1, or a boolean', jitter);
  }
  return { delay, factor, max, jitter: spread };
}

/** How long to wait after failed attempt number `attempt`, counted from 1. */
export function backoffDelay({ delay, factor, max, jitter }: BackoffCurve, attempt: number): number {
  if (delay === 0) return 0;
  return Math.round(Math.min(max, delay * factor ** (attempt - 1)) * (1 - jitter * Math.random()));
}

/** The same for a curve or a function. `owner` names the task or step in errors. */
export function applyBackoff(
  backoff: BackoffCurve | BackoffFunction,
  attempt: number,
  error: Error,
  owner: string,
): number {
  if (typeof backoff !== 'function') return backoffDelay(backoff, attempt);
  return toMillis(backoff(attempt, error), `The result of the backoff function of ${owner}`);
}
