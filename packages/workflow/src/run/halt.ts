import type { ErrorRecord } from '@drover/core';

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

/** An order to stop, which passes down a tree. Unlike an `AbortSignal`, it takes thousands of listeners at no cost. */
export class Halt {
  reason: Error | undefined;
  private readonly listeners = new Set<(reason: Error) => void>();
  /** Stops following the parent. */
  readonly release: () => void;

  constructor(parent?: Halt) {
    this.reason = parent?.reason;
    this.release = parent?.listen((reason) => this.trigger(reason)) ?? (() => {});
  }

  trigger(reason: Error): void {
    if (this.reason) return;
    this.reason = reason;
    for (const listener of this.listeners) listener(reason);
  }

  /** Returns the function that stops listening. */
  listen(listener: (reason: Error) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}
