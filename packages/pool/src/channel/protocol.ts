import { encode } from '@drover/core';
import type { BackoffCurve, ErrorRecord, HandlerSettings, RunFacts } from '@drover/core';
import type { Stream } from '../types.js';

// What a pool and its processes say to each other. It is all JSON; users' values are text from `encode`.

/** These travel in lists. */
export type ToChild =
  | RunMessage
  | { type: 'abort'; run: number; item: number; reason: ErrorRecord }
  | { type: 'wake'; run: number }
  | { type: 'stop' }
  | PeerMessage;

export type FromChild =
  | { type: 'ready'; pid: number; tasks: TaskDescription[] }
  | { type: 'failed'; error: ErrorRecord }
  | { type: 'stopped'; error?: ErrorRecord }
  | { type: 'free'; run: number }
  /** Without a `timeout`, it ends the watch of that number. */
  | { type: 'watch'; run: number; watch: number; timeout?: number }
  | { type: 'output'; run?: number; stream: Stream; text: string }
  /** The first outcomes of a batch whose results are too large for one message. `done` has the rest. */
  | { type: 'outcomes'; run: number; outcomes: PackedOutcome[] }
  | { type: 'done'; run: number; outcomes: PackedOutcome[]; memory?: number }
  | UncaughtMessage
  | PeerMessage;

/** A process tells its pool of an error that nothing caught. `run` is the one whose code raised it, if that is known. */
export interface UncaughtMessage {
  type: 'uncaught';
  error: ErrorRecord;
  run?: number;
  isRejection: boolean;
}

export type PeerMessage =
  | { type: 'call'; call: number; method: string; args: string }
  | { type: 'cancel'; call: number }
  | { type: 'reply'; call: number; value?: string; error?: ErrorRecord };

export interface RunMessage {
  type: 'run';
  run: number;
  /** From `identityOf`. */
  task: string;
  items: RunItem[];
  trace?: Record<string, string>;
  journal?: JournalState;
  /** Whether `done` should say how much memory the process holds. */
  measure?: true;
}

export interface RunItem {
  facts: RunFacts;
  /** Absent if it is deferred. */
  input?: string;
  meta: string;
  aborted?: ErrorRecord;
}

/** The members of a journal that are read without waiting. */
export interface JournalState {
  version: number | undefined;
  crashes: number;
  turn: number;
  enqueuedAt: number;
  now: number;
}

/** `backoff` is what the task's backoff function made of the error. */
export type PackedOutcome = { value: string } | { error: ErrorRecord; backoff?: number };

export interface TaskDescription {
  settings: HandlerSettings;
  /** Absent when the task's backoff is a function. */
  backoff?: BackoffCurve;
}

/** What a pool may ask of a process. */
export interface ChildMethods {
  keyOf(task: string, input: unknown): Promise<string>;
  backoff(task: string, attempt: number, error: Error): Promise<number>;
  ping(): Promise<void>;
}

/** It only keeps a message within what a string can hold. A worker applies its own `maxDataSize`. */
export const MAX_VALUE_SIZE = 64 * 1024 * 1024;

/** In characters. A list that has no bound of its own travels in parts that end soon after this much. */
export const PART_SIZE = 1_000_000;

export function pack(value: unknown, what: string): string {
  return encode(value, what, MAX_VALUE_SIZE);
}
