import { performance } from 'node:perf_hooks';
import { DroverError, messageOf, toErrorRecord } from '@drover/core';
import type { ActiveRuns } from './active-runs.js';

/** A stop that begins within this long of an uncaught error is taken to follow from it. */
const AFTERMATH = 5000;

/** One listener for the process, however many workers it has. It changes nothing about how Node treats the error. */
const watches = new Set<CrashWatch>();
const tellAll = (error: unknown) => watches.forEach((watch) => watch.note(error));

/**
 * A handler whose callback has thrown may never settle. Were it put back like any other at the shutdown deadline, it
 * would stop one worker after another for ever. So after an uncaught error, what is left counts as having lost its worker.
 */
export class CrashWatch {
  private latest: { error: unknown; at: number } | undefined;

  start(): void {
    if (watches.size === 0) process.on('uncaughtExceptionMonitor', tellAll);
    watches.add(this);
  }

  stop(): void {
    watches.delete(this);
    if (watches.size === 0) process.off('uncaughtExceptionMonitor', tellAll);
  }

  note(error: unknown): void {
    this.latest = { error, at: performance.now() };
  }

  /** Ends the runs that may have been the cause, if the stop that began at `stoppingSince` had such a cause. */
  endSuspects(activeRuns: ActiveRuns, stoppingSince: number): void {
    if (!this.latest || this.latest.at < stoppingSince - AFTERMATH) return;
    const { error: cause, at } = this.latest;
    const message = `The worker stopped after an uncaught error, before the task had ended: ${messageOf(cause)}`;
    const error = toErrorRecord(new DroverError('PROCESS_DIED', message, { cause }));
    for (const run of activeRuns.runs) {
      const ranHere = run.state === 'running' && !run.handler?.capacity && (run.startedAt ?? Infinity) <= at;
      // A run that was aborted, or that must not repeat, is not put back at the deadline, so it cannot loop.
      if (!ranHere || (run.onOrphan === 'fail' && !run.isWorkflow)) continue;
      run.abort(new DroverError('STOPPED', message));
      // The lease of one that ran alone is left to expire: the rescue decides whether it fails.
      activeRuns.end(run, run.isAlone ? undefined : { type: 'crashed', error, attempts: run.attempt });
    }
  }
}
