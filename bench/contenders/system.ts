import { inFlight, type Payload, type Run } from '../harness.js';

/** What the scenarios ask of a queue library, so that each is written once for all of them. */
export type System = (run: Run, setup?: Setup) => Promise<QueueUnderTest>;

export interface Setup {
  /** How many completed tasks are kept, for a day at most. None by default. */
  keep?: number;
  /** Drover is given no queue settings at all. `keep` must then be its default. */
  usesDefaults?: boolean;
  /** For Drover. BullMQ has no such setting. */
  bullmqEvents?: boolean;
  /** Spread the tasks over this many keys, each of which runs in order. */
  orderedKeys?: number;
}

export interface Work {
  concurrency: number;
  handle: (input: Payload) => unknown;
  /** Called when Redis has recorded a task as completed. */
  completed: () => void;
}

export interface QueueUnderTest {
  add(input: Payload): Promise<unknown>;
  /** Adds `count` tasks in the library's fastest way. */
  addMany(count: number, delay?: number): Promise<unknown>;
  /** Starts a worker. */
  work(work: Work): Promise<void>;
  close(): Promise<void>;
}

export const DAY_IN_SECONDS = 86_400;

/** Peers take their tasks in lists. */
const LIST_SIZE = 1000;

/** Calls `send` with each list of indexes, two lists at a time, so that Node and Redis work at once. */
export async function inLists(count: number, send: (indexes: number[]) => Promise<unknown>): Promise<void> {
  await inFlight(2, Math.ceil(count / LIST_SIZE), (list) => {
    const first = list * LIST_SIZE;
    return send(Array.from({ length: Math.min(LIST_SIZE, count - first) }, (_, offset) => first + offset));
  });
}
