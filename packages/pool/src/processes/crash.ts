import { fromErrorRecord, type ErrorRecord } from '@drover/core';

/** A process tells its pool of an error that nothing caught. `run` is the one whose code raised it, if that is known. */
export interface UncaughtMessage {
  type: 'uncaught';
  error: ErrorRecord;
  run?: number;
  isRejection: boolean;
}

/** What uncaught errors mean for the work in a process, which is replaced once that work has ended. */
export class Crash {
  /** The first. */
  readonly error: Error;
  private readonly blamed = new Set<number | undefined>();
  private readonly cutShort = new Set<number | undefined>();

  constructor(first: UncaughtMessage) {
    this.error = fromErrorRecord(first.error);
  }

  add({ run, isRejection }: UncaughtMessage): void {
    this.blamed.add(run);
    if (!isRejection) this.cutShort.add(run);
  }

  /** An exception in a callback most often takes with it whatever would have settled the handler. */
  mayFinish(run: number): boolean {
    return !this.cutShort.has(run);
  }

  /** After an error that came from no run, any may be the cause. */
  clears(run: number): boolean {
    return !this.blamed.has(run) && !this.blamed.has(undefined);
  }
}
