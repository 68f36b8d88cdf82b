import { Abortable, DroverError, toErrorRecord, type ErrorRecord } from '@drover/core';

/** Unwinds a run from a node that has failed for good, up to the nearest block. */
export class Failure extends Error {
  constructor(
    readonly record: ErrorRecord,
    readonly attempts?: number,
  ) {
    super(record.message);
  }
}

export function failure(...args: ConstructorParameters<typeof DroverError>): Failure {
  return new Failure(toErrorRecord(new DroverError(...args)));
}

/** Unwinds the part of a run that was told to halt, by a cancellation or by the failure of a concurrent branch. */
export class Interruption extends Error {}

/** Tells a part of a run to stop. Aborting it also aborts the halts that were made with it as their parent. */
export class Halt extends Abortable {
  /** Stops following the parent. */
  readonly release: () => void;

  constructor(parent?: Halt) {
    super();
    if (parent?.abortReason) this.abort(parent.abortReason);
    this.release = parent?.onAbort((reason) => this.abort(reason)) ?? (() => {});
  }
}
