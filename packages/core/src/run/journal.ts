import type { QueueRef } from '../definitions/queue.js';
import type { ErrorRecord } from '../errors/error-record.js';
import type { Hold } from './hold.js';

/**
 * The port that a workflow stands on. The engine fills it with Redis; a pool passes it on; `MemoryTask` keeps it in memory.
 * Everything that crosses it is plain data, and users' values are text from `encode`.
 * Each write checks the run's lease and rejects with `LEASE_LOST` without it.
 */
export interface Journal {
  /** The version that the first commit pinned, once there has been one. */
  readonly version: number | undefined;
  /** How many times in a row the run lost its worker since its last commit. */
  readonly crashes: number;
  /** Counts the run's turns, on whichever worker, this one included. */
  readonly turn: number;
  /** With the run's id, it gives its children their ids. */
  readonly enqueuedAt: number;
  /** The store's clock, in epoch milliseconds. */
  now(): number;
  /** All entries. */
  load(): Promise<Map<string, string>>;
  /** Those of these entries that exist. Like a write, it needs the lease. */
  read(keys: string[]): Promise<Map<string, string>>;
  /** Applies all of a change or none of it. Commits take effect in the order of the calls. */
  commit(change: JournalChange): Promise<void>;
  /** The messages that no commit has consumed, oldest first. */
  inbox(): Promise<InboxMessage[]>;
  /** Calls `listener` when a message may have arrived. Returns the function that stops listening. */
  onMessage(listener: () => void): () => void;
  /** Places a hold that a step asked for. One that cannot be placed is logged, and is no failure. */
  hold(hold: Hold): Promise<void>;
  /**
   * Gives up the lease until a message or a cancellation arrives, or the clock reaches `until`. On true the run must end
   * by throwing `Suspended`. It is false, with nothing changed, if the inbox is not empty or a cancellation is pending
   * that `cancelling` does not acknowledge.
   */
  suspend(until: number | undefined, cancelling?: boolean): Promise<boolean>;
  /** Waits on the store's clock while keeping the lease. Resolves early when `signal` aborts. */
  sleep(until: number, signal: AbortSignal): Promise<void>;
}

export interface JournalChange {
  /**
   * Only in the commit that begins the run, or begins it anew: its time counts from that turn. From then on, `dequeue`
   * aborts or wakes the run instead of ending it, so that it can undo.
   */
  version?: number;
  set?: [key: string, value: string][];
  remove?: string[];
  /** The `sequence` of inbox messages that the entries now account for. */
  consume?: number[];
  /** The `key` of signals that the run has dropped, so that a corrected one may have it. */
  release?: string[];
  /** Children to enqueue. Each one's end comes back, at least once, as a `child` message with the same `call`. */
  calls?: ChildCall[];
  /** Children to cancel. Their ends come back as usual. */
  cancels?: Pick<ChildCall, 'call' | 'queue' | 'key'>[];
  /** Replaces what `producer.get` shows as the run's `position`, as JSON. */
  position?: string;
  /** Replaces the run's waits, a list of `StoredWait` as JSON. A turn begins with none, as of its first commit. */
  waits?: string;
  /** Entries for the run's bounded trace, each a `TraceEntry` as JSON. */
  trace?: string[];
  /** What could not be undone. Retention leaves such a run alone. */
  attention?: string[];
  /** It stores only the start of what a crash cut short, and so does not end a row of crashes. */
  retraces?: boolean;
}

export interface ChildCall {
  /** Unique within the run. The child's id is derived from it. */
  call: string;
  task: string;
  queue: QueueRef;
  input: string;
  /** The child's key, if its definition has one. */
  key?: string;
  priority?: number;
  /** From `encodeMeta`. Without it the child has its parent's. */
  meta?: string;
}

export type ChildEnd =
  | { state: 'completed'; result: string }
  | { state: 'failed' | 'cancelled' | 'expired'; error: ErrorRecord; needsAttention?: boolean };

export type InboxContent =
  /** `key` stands for its idempotency key. */
  | { type: 'signal'; name: string; value: string; key?: string }
  | ({ type: 'child'; call: string; id: string } & ChildEnd)
  /** It has no news, and only wakes the run. */
  | { type: 'wake' };

export type InboxMessage = InboxContent & { sequence: number };

/** One thing that happened in a workflow run. Times are epoch milliseconds. */
export interface TraceEntry {
  /** The node's names from the root, joined by `/`, without rounds or indexes: its place in the diagram. */
  node: string;
  /** The same with rounds and indexes: this visit of the node. */
  path: string;
  type: string;
  status: 'completed' | 'failed' | 'retrying' | 'cancelled' | 'undone' | 'undo-failed';
  startedAt: number;
  finishedAt: number;
  attempts?: number;
  error?: Pick<ErrorRecord, 'name' | 'message' | 'code'>;
  /** Of a condition or loop: the outcome, and the rule that decided it. */
  decision?: { result: boolean; rule?: string };
  /** Of a call: the id of the task that it called. Of a fan-out: its id. */
  child?: string;
}

/** The journal's entry `failure`, of a run that is failing or has failed. The engine reads it too. */
export interface RunFailure {
  /** The step that failed, unless the error came from elsewhere. */
  at?: TraceEntry;
  /** How the undo of that step last ended. */
  undo?: TraceEntry;
  /** Why the run cannot go on at that step, as a clause: `"charge" has been undone`. */
  obstacle?: string;
  /** Set at the run's end. The entry tells the whole story only if the header has the same `endedIn`. */
  endedIn?: number;
}

/** A workflow's definition as a graph, for drawing. `id` is what a trace entry has as `node`. */
export interface WorkflowOutline {
  id: string;
  name: string;
  type: string;
  /** Its lists of nodes, each with its role: `steps`, `whenTrue`, `whenFalse`, `compensation`, `branch 1`. */
  branches: { label: string; nodes: WorkflowOutline[] }[];
}
