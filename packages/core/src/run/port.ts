import type { Blobs } from '../blobs/blobs.js';
import type { Producer } from '../enqueue/producer.js';
import type { Abortable } from './abortable.js';
import type { Deps } from './context.js';
import type { Journal } from './journal.js';
import type { Emitted } from './outlet.js';

/** What a `ctx` stands on. A worker fills it with Redis, a pool's process with calls to its parent, `MemoryTask` with memory. */
export interface RunPort {
  readonly facts: RunFacts;
  readonly abortable: Abortable;
  readonly storage: RunStorage;
  readonly journal: Journal;
  readonly producer: Producer;
  readonly blobs: Blobs;
  readonly deps: Deps;
  /** Only in a pool's process. */
  readonly process?: {
    ready(): void;
    /** Has the process killed unless the returned function is called within `timeout` and a grace period. */
    watch(timeout: number): () => void;
  };
}

/** What is fixed for one run. A pool sends it to its process as JSON. */
export interface RunFacts {
  readonly id: string;
  readonly task: string;
  readonly queue: string;
  readonly attempt: number;
  readonly maxAttempts: number;
  /** When it was first due, in epoch milliseconds. */
  readonly dueAt: number;
  /** The limit on one stored value. */
  readonly maxDataSize: number;
  /** Another BullMQ client added it, and will read its result and progress. */
  readonly wantsJson?: boolean;
}

/**
 * What is kept with a task while it runs. Values are text from `encode`, checked and within their limits. A write rejects
 * with `LEASE_LOST` once the run is over. A pool passes on whatever methods this has.
 */
export interface RunStorage {
  setProgress(progress: string): Promise<void>;
  addEmitted(items: Emitted[]): Promise<void>;
  addLog(line: string, attempt: number): Promise<void>;
  /** Keeps the end of what the task printed in a pool. */
  addOutput(stream: 'stdout' | 'stderr', text: string): Promise<void>;
  setCheckpoint(checkpoint: string): Promise<void>;
  readCheckpoint(): Promise<string>;
  /** As it was enqueued. */
  readInput(): Promise<string>;
}
