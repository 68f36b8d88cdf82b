import type { WaitInfo } from '../data/task-info.js';
import type { ChildCall } from './journal.js';

/** One wait of a run, as a commit stores it. `until` is in epoch milliseconds. */
export interface StoredWait {
  path: string;
  signal?: string;
  child?: AwaitedChild;
  until?: number;
}

/** What a child's id follows from. The interpreter does not know the id itself before the child has ended. */
export interface AwaitedChild {
  call: string;
  queue: string;
  /** Unless the queue was given by its name alone. */
  shards?: number;
  key?: string;
}

export function toAwaitedChild({ call, queue, key }: Pick<ChildCall, 'call' | 'queue' | 'key'>): AwaitedChild {
  return typeof queue === 'string' ? { call, queue, key } : { call, queue: queue.name, shards: queue.shards, key };
}

export function toWaitInfo(
  { path, signal, child, until }: StoredWait,
  idOf: (child: AwaitedChild) => string,
): WaitInfo {
  return {
    path,
    ...(signal !== undefined && { signal }),
    ...(child && { child: idOf(child) }),
    ...(until !== undefined && { until: new Date(until) }),
  };
}
