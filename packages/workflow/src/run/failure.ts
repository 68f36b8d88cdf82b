import type { RunFailure, TraceEntry } from '@drover/core';
import type { Store } from './store.js';

// Where a run failed, and whether it can go on there. The engine reads this entry to allow or refuse `retryStep`.
const FAILURE = 'failure';

const read = (store: Store) => store.read<RunFailure>(FAILURE) ?? {};

/** Whether an error is on its way out of the run, with nothing to catch it. */
export const isFailing = (store: Store) => store.get(FAILURE) !== undefined;

/** The first failure counts. */
export function noteFailure(store: Store, at: TraceEntry | undefined): void {
  if (!isFailing(store)) store.write(FAILURE, { at } satisfies RunFailure);
}

/** The step that failed is undone early, so a long trace loses that entry too. */
export function noteUndo(store: Store, undo: TraceEntry): void {
  const failure = read(store);
  if (failure.at?.path === undo.path) store.write(FAILURE, { ...failure, undo });
}

export function noteObstacle(store: Store, obstacle: string): void {
  const failure = read(store);
  if (!failure.obstacle) store.write(FAILURE, { ...failure, obstacle });
}

export function closeFailure(store: Store, endedIn: number): void {
  store.write(FAILURE, { ...read(store), endedIn });
}

export function forgetFailure(store: Store): void {
  store.remove(FAILURE);
}
