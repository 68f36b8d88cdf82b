import { Abortable, type ErrorRecord } from '@drover/core';

/** Unwinds a run from a node that has failed for good, up to the nearest block. */
export class Failure extends Error {
  constructor(
    readonly record: ErrorRecord,
    readonly attempts?: number,
  ) {
    super(record.message);
  }
}

/** Unwinds the part of a run that was told to halt, by a cancellation or by the failure of a concurrent branch. */
export class Interruption extends Error {}

/** An order to stop, which passes down a tree. */
export class Halt extends Abortable {
  /** Stops following the parent. */
  readonly release: () => void;

  constructor(parent?: Halt) {
    super();
    if (parent?.abortReason) this.abort(parent.abortReason);
    this.release = parent?.onAbort((reason) => this.abort(reason)) ?? (() => {});
  }
}
