import type { RedisCredentials, RedisTarget } from '@drover/redis';

/**
 * A lease's entry in shared memory: its deadline (a double), the length of its text (16 bits), then the text.
 * A text that does not fit goes in a message, and its length is 0.
 */
export const ENTRY = { size: 512, lengthAt: 8, textAt: 10 };

/** A lease shorter than this leaves no time to start a thread, load ioredis and connect once the main thread is blocked. */
export const SHORT_LEASE = 5000;

/** What the thread starts with. */
export interface GuardOrders {
  /** As far as it is plain data. */
  target: RedisTarget;
  /** Whether it signs in with what the application's `credentials` returns, which only the main thread can call. */
  needsCredentials: boolean;
  lease: number;
  /** When the main thread could last renew, and when it last ran, on the clock of `process.hrtime`, which threads share. */
  pulse: Float64Array;
  /** The script that renews. */
  lua: string;
}

export type ToThread =
  | { type: 'page'; memory: SharedArrayBuffer }
  | { type: 'long-text'; entry: number; text: string }
  | { type: 'credentials'; credentials: RedisCredentials };

export type FromThread = { type: 'failed'; reason: string } | { type: 'needs-credentials' | 'connected' };
