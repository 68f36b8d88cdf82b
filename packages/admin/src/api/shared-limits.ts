import type { KeyChanges, KeyReport } from './queues.js';

export interface SharedLimitAdmin {
  /** Every shared limit that a worker has declared, by name. */
  list(): Promise<SharedLimitReport[]>;
  get(name: string): Promise<SharedLimitReport | undefined>;
  update(name: string, changes: SharedLimitChanges): Promise<SharedLimitReport>;
  /** Running tasks finish, and no other of this limit starts, in any queue. */
  pause(name: string): Promise<void>;
  resume(name: string): Promise<void>;
  /** Ends the hold that a handler asked for, if there is one. A pause stays. */
  endHold(name: string): Promise<void>;
}

/** `null` clears an operator's value, and the value in code applies again. */
export type SharedLimitChanges = KeyChanges;

/** Without `concurrency` or `rateLimit`, it is unlimited in that respect. */
export interface SharedLimitReport extends Pick<
  KeyReport,
  'paused' | 'heldUntil' | 'concurrency' | 'rateLimit' | 'overridden'
> {
  name: string;
  /** Tasks that have come to the head of their queue, and wait for a permit. */
  waiting: number;
  /** The same by queue, for those that have any. */
  queues: { name: string; waiting: number }[];
  /** Tasks that have a permit, which are running or about to. */
  active: number;
}
