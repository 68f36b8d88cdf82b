import type { BackoffCurve, TraceCarrier } from '@drover/core';
import { toTaskOptions, type JobOptions, type RemovalRule } from '../stock/job-options.js';

/** What a task keeps of its enqueue options for the worker. Only what was passed is stored. */
interface StoredOptions {
  attempts?: number;
  backoff?: BackoffCurve;
  timeout?: number;
  /** Text from `encode`. */
  meta?: string;
  trace?: TraceCarrier;
}

/** A task's options as they are read back, in one form whichever client added it. */
export interface TaskOptions extends StoredOptions {
  /** Its result and progress are written as plain JSON, for the client that will read them. */
  wantsJson?: boolean;
  /** Whether it is deleted as it ends. */
  discard?: { completed: boolean; failed: boolean };
  /** What its end removes of the queue's other finished tasks. */
  removal?: { completed?: RemovalRule; failed?: RemovalRule };
  /** A delay that its stored due time leaves out. */
  delay?: number;
}

interface BullOptions extends JobOptions {
  drover?: Omit<StoredOptions, 'attempts'>;
}

export const NO_OPTIONS: TaskOptions = Object.freeze({});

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
export function readOptions(json: string, hasStockId: boolean): TaskOptions {
  if (json === '{}' && !hasStockId) return NO_OPTIONS;
  const stored = JSON.parse(json) as BullOptions;
  const attempts = stored.attempts === undefined ? undefined : Math.max(1, Number(stored.attempts) || 0);
  return hasStockId || stored.jobId !== undefined ? toTaskOptions(stored, attempts) : { ...stored.drover, attempts };
}
