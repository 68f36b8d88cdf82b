import { checkInteger, toRateLimit, type RateLimit } from '@drover/core';
import type { KeyChanges } from '../api/queues.js';

export const LIMITS = ['concurrency', 'rateLimit'] as const;
/** Each half of `keep`, with the setting that stores it. */
export const KEPT = [
  ['completed', 'keepCompleted'],
  ['failed', 'keepFailed'],
] as const;

export interface LimitChange {
  set: { concurrency?: number; rateLimit?: RateLimit };
  clear: (typeof LIMITS)[number][];
}

/** The limits that queues and keys both have. */
export function toLimitChange(changes: KeyChanges): LimitChange {
  const { concurrency, rateLimit } = changes;
  const set: LimitChange['set'] = {};
  if (concurrency !== undefined && concurrency !== null) set.concurrency = checkInteger(concurrency, 'concurrency', 0);
  if (rateLimit !== undefined && rateLimit !== null) set.rateLimit = toRateLimit(rateLimit, 'rateLimit');
  return { set, clear: LIMITS.filter((name) => changes[name] === null) };
}
