import type { TaskContext } from '@drover/core';

/** The task's context, in which `attempt`, `maxAttempts`, `signal`, `checkpoint` and `snooze` are the step's own. */
export interface StepContext<
  Input = unknown,
  Data = Record<string, unknown>,
  Item = unknown,
  Key = unknown,
> extends TaskContext<Input> {
  /** Flows from node to node, and is the run's result. Changes count only if the attempt succeeds. */
  data: Data;
  /** A copy of the element that the nearest `iterate` is at. */
  readonly currentIteration: Item;
  /** Its index, its key in a Map, or its property name. */
  readonly currentKey: Key;
  /** In a compensation or an undo: the error that led there. A cancellation has none. */
  readonly error: (Error & { code?: string }) | undefined;
  /** The same in every attempt at this visit of this step, on any worker, and different for every other. */
  readonly idempotencyKey: string;
  /** Changes the latest data at the moment that this attempt succeeds, so that concurrent branches cannot clash. */
  readonly update: (change: (data: Data) => void) => void;
  /** A plain, deep copy of `data` as it is now. `data` itself is a proxy, which `structuredClone` refuses. */
  readonly snapshot: () => Data;
  /** Cancels the run: this step's signal is aborted, and no further step starts. */
  readonly cancel: (reason?: string) => void;
}

export interface UndoContext<
  Input = unknown,
  Data = Record<string, unknown>,
  Item = unknown,
  Key = unknown,
> extends StepContext<Input, Data, Item, Key> {
  /** False if the step failed or was cut short. Its effect may have happened all the same. */
  readonly stepCompleted: boolean;
  /** The `idempotencyKey` that the step had, to look up what it did. The undo's own is a different one. */
  readonly stepIdempotencyKey: string;
}
