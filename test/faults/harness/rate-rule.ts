import type { Violation } from './checker.js';
import type { Release } from './releases.js';
import { RATE } from './workload.js';

/** `grants` are the times, on Redis's clock, at which it let tasks start under one rate limit. */
export function* checkRate(limit: string, grants: number[], heldTo: Release): Generator<Violation> {
  // The first release has fixed windows, and a span of `per` can take in two of them.
  const most = heldTo === 'first' ? 2 * RATE.max : RATE.max;
  const times = grants.toSorted((a, b) => a - b);
  for (const [index, time] of times.entries()) {
    const span = (times[index + most] ?? Infinity) - time;
    if (span < RATE.per) yield ['rate', `${limit}: ${most + 1} starts within ${span} ms from ${time}`];
  }
}
