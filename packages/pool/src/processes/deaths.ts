import { DroverError, fromErrorRecord } from '@drover/core';
import type { UncaughtMessage } from '../channel/protocol.js';
import type { Exit } from '../launchers/launcher.js';

/** `subject` is the process, as the start of a sentence. */
export function processDied(
  subject: string,
  { code, signal, reason }: Exit,
  stderr: string,
  cause?: Error,
): DroverError {
  const how = reason ?? (signal ? `was killed by ${signal}` : `exited with code ${code}`);
  const said = stderr.trim() && ` The end of its stderr:\n${stderr.trim()}`;
  return Object.assign(new DroverError('PROCESS_DIED', `${subject} ${how}.${said}`, { cause }), {
    exitCode: code,
    signal,
  });
}

/** Keeps in view what the module itself threw. */
export function couldNotStart(subject: string, error: Error): DroverError {
  const message = `${subject} could not start: ${error.message}`;
  if (error instanceof DroverError) return new DroverError(error.code, message, { cause: error.cause ?? error });
  return new DroverError('PROCESS_DIED', message, { cause: error });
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
