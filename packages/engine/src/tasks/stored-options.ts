import { DEFAULT_BACKOFF, type BackoffCurve, type TraceCarrier } from '@drover/core';

/** What a task keeps of its enqueue options for the worker. Only what was passed is stored. */
export interface StoredOptions {
  attempts?: number;
  backoff?: BackoffCurve;
  timeout?: number;
  /** Text from `encode`. */
  meta?: string;
  trace?: TraceCarrier;
}

/** How many of its queue's finished jobs a stock job leaves, and for how many milliseconds. */
export interface RemovalRule {
  count?: number;
  age?: number;
}

export interface ReadOptions extends StoredOptions {
  /** Whether a stock job's `removeOnComplete` and `removeOnFail` keep none. */
  discard?: { completed: boolean; failed: boolean };
  /** What they say otherwise. */
  removal?: { completed?: RemovalRule; failed?: RemovalRule };
  /** A stock job's delay. Ours have their due time in a field. */
  delay?: number;
}

interface BullOptions {
  jobId?: string;
  attempts?: number;
  delay?: number;
  backoff?: { type?: string; delay?: number; jitter?: number };
  removeOnComplete?: unknown;
  removeOnFail?: unknown;
  drover?: Omit<StoredOptions, 'attempts'>;
}

const NONE: ReadOptions = Object.freeze({});
const AT_ONCE: BackoffCurve = { ...DEFAULT_BACKOFF, delay: 0 };

/** BullMQ's `opts`. Attempts and backoff are also there in its own terms, for a stock worker. */
export function writeOptions({ attempts, backoff, timeout, meta, trace }: StoredOptions): string {
  const hasOwn = backoff || timeout || meta || trace;
  if (!hasOwn && !attempts) return '{}';
  return JSON.stringify({
    attempts,
    backoff: backoff && { type: backoff.factor === 1 ? 'fixed' : 'exponential', delay: backoff.delay },
    drover: hasOwn ? { backoff, timeout, meta, trace } : undefined,
  } satisfies BullOptions);
}

/** Throws if the text is damaged. A stock job that was given an id of Drover's is told by its `jobId`. */
export function readOptions(json: string, hasStockId: boolean): ReadOptions {
  if (json === '{}' && !hasStockId) return NONE;
  const { jobId, attempts, backoff, removeOnComplete, removeOnFail, delay, drover } = JSON.parse(json) as BullOptions;
  const options: ReadOptions = {
    ...drover,
    attempts: attempts === undefined ? undefined : Math.max(1, Number(attempts) || 0),
  };
  if (!hasStockId && jobId === undefined) return options;
  return {
    attempts: options.attempts ?? 1,
    backoff: stockBackoff(backoff),
    discard: { completed: keepsNone(removeOnComplete), failed: keepsNone(removeOnFail) },
    removal: { completed: toRemovalRule(removeOnComplete), failed: toRemovalRule(removeOnFail) },
    delay: Number(delay) || 0,
  };
}

function keepsNone(keep: unknown): boolean {
  return keep === true || keep === 0 || (keep as { count?: number } | null)?.count === 0;
}

function toRemovalRule(keep: unknown): RemovalRule | undefined {
  const { count = 0, age = -1 } = typeof keep === 'number' ? { count: keep } : ({ ...(keep as object) } as RemovalRule);
  const rule = {
    count: count > 0 ? Math.floor(count) : undefined,
    age: age !== null && age >= 0 ? age * 1000 : undefined,
  };
  return rule.count === undefined && rule.age === undefined ? undefined : rule;
}

/** A custom strategy lives in the stock worker's code, so the task's definition stands in for it. */
function stockBackoff(backoff: BullOptions['backoff']): BackoffCurve | undefined {
  if (!backoff) return AT_ONCE;
  if (backoff.type !== 'fixed' && backoff.type !== 'exponential') return undefined;
  const [delay, jitter] = [Math.max(0, Number(backoff.delay) || 0), Math.min(1, Number(backoff.jitter) || 0)];
  return { delay, jitter, factor: backoff.type === 'fixed' ? 1 : 2, max: 365 * 86_400_000 };
}
