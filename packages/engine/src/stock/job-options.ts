import { DEFAULT_BACKOFF, type BackoffCurve } from '@drover/core';
import type { TaskOptions } from '../tasks/stored-options.js';

/** The parts of BullMQ's `opts` that Drover honours. */
export interface JobOptions {
  jobId?: string;
  attempts?: number;
  delay?: number;
  backoff?: { type?: string; delay?: number; jitter?: number };
  removeOnComplete?: unknown;
  removeOnFail?: unknown;
}

/** How many of its queue's finished jobs a stock job leaves, and for how many milliseconds. */
export interface RemovalRule {
  count?: number;
  age?: number;
}

const AT_ONCE: BackoffCurve = { ...DEFAULT_BACKOFF, delay: 0 };

/** Another client's job runs by its own options, and where it gives none by BullMQ's defaults. */
export function toTaskOptions(
  { backoff, removeOnComplete, removeOnFail, delay }: JobOptions,
  attempts = 1,
): TaskOptions {
  return {
    attempts,
    backoff: stockBackoff(backoff),
    wantsJson: true,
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
function stockBackoff(backoff: JobOptions['backoff']): BackoffCurve | undefined {
  if (!backoff) return AT_ONCE;
  if (backoff.type !== 'fixed' && backoff.type !== 'exponential') return undefined;
  const [delay, jitter] = [Math.max(0, Number(backoff.delay) || 0), Math.min(1, Number(backoff.jitter) || 0)];
  return { delay, jitter, factor: backoff.type === 'fixed' ? 1 : 2, max: 365 * 86_400_000 };
}
