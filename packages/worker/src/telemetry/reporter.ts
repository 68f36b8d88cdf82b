import { inCleanContext, logsInfo, wrapLogger, type Emitter, type Logger } from '@drover/core';
import type { Applied, ClaimOutcome } from '@drover/engine';
import type { StatsWriter } from '../background/stats-writer.js';
import type { ActiveRun } from '../running/active-run.js';
import type { TaskEvent, WorkerEvents } from './events.js';
import type { WorkerMetrics } from './metrics.js';

/** Sums since the worker started, for its heartbeat. Times are milliseconds. */
export interface QueueTally {
  runs: number;
  runTime: number;
  waitTime: number;
}

/** What the `outcome` label and the log call each way that a run can end. */
const OUTCOMES: Partial<Record<Applied, string>> = {
  completed: 'completed',
  failed: 'failed',
  retry: 'retried',
  cancelled: 'cancelled',
  snooze: 'snoozed',
  suspend: 'suspended',
  interrupted: 'put_back',
  crashed: 'put_back',
  unserved: 'unserved',
  lost: 'lease_lost',
};
const MAX_UNSERVED_NAMES = 100;

/** Tells of each run: in the log, in events, in metrics, in history and in the heartbeat's tallies. */
export class Reporter {
  private readonly tallies = new Map<string, QueueTally>();
  private readonly unservedNames = new Set<string>();
  private readonly logger: Logger;
  private readonly verbose: boolean;

  constructor(
    logger: Logger,
    private readonly events: Emitter<WorkerEvents>,
    private readonly metrics: WorkerMetrics | undefined,
    private readonly stats: StatsWriter,
  ) {
    // A logger that adds fields from an AsyncLocalStorage would otherwise add those of another task.
    this.logger = wrapLogger(logger, (log, fields, message) => inCleanContext(() => log(fields, message)));
    this.verbose = logsInfo(logger);
  }

  tally(queue: string): QueueTally {
    let tally = this.tallies.get(queue);
    if (!tally) this.tallies.set(queue, (tally = { runs: 0, runTime: 0, waitTime: 0 }));
    return tally;
  }

  started(run: ActiveRun): void {
    if (this.verbose) this.logger.info({ ...describe(run) }, 'task started');
    if (this.events.isHeard('task:started')) this.events.emit('task:started', describe(run));
  }

  ended(run: ActiveRun, outcome: ClaimOutcome | undefined, applied: Applied): void {
    const { claim } = run;
    const isFinal = applied === 'completed' || applied === 'failed' || applied === 'cancelled';
    const duration = isFinal ? run.wholeDuration : run.duration;
    // It had no run, even if its lease was lost.
    if (outcome?.type === 'returned' && applied !== 'cancelled') {
      return this.metrics?.returned.inc({ queue: claim.shard.queue });
    }
    const series = this.metrics?.seriesOf(claim.shard.queue, run.handler ? claim.name : 'unknown');
    const label = OUTCOMES[applied];
    if (label) series?.count(label);
    if (run.startedAt !== undefined) {
      const waited = Math.max(
        0,
        claim.claimedAt +
          (run.prefetchWait ?? 0) -
          (claim.extras.readyAt ?? Math.max(claim.scheduledFor, claim.enqueuedAt)),
      );
      const tally = this.tally(claim.shard.queue);
      tally.runs++;
      tally.runTime += run.duration;
      tally.waitTime += waited;
      series?.waited(waited);
      const isWhole = isFinal || !run.isWorkflow;
      if (isWhole) series?.ran(duration);
      this.stats.count(run, applied, waited, isWhole ? duration : undefined);
    } else {
      this.stats.count(run, applied);
    }
    if (applied !== 'completed') return this.tellOtherEnd(run, outcome, applied, round(duration));
    if (this.verbose) this.logger.info({ ...describe(run), duration: round(duration) }, 'task finished');
    if (!this.events.isHeard('task:completed')) return;
    // Spreading the description would cost more than the rest of this method.
    const { id, task, queue, attempt } = describe(run);
    this.events.emit('task:completed', { id, task, queue, attempt, result: run.value, duration });
  }

  abandoned(run: ActiveRun): void {
    this.metrics?.abandoned.inc();
    this.logger.warn({ ...describe(run) }, 'a handler ignored its signal and was abandoned; it may still be running');
  }

  private tellOtherEnd(run: ActiveRun, outcome: ClaimOutcome | undefined, applied: Applied, duration: number): void {
    const fields = { ...describe(run), duration };
    const error = run.value as Error;
    if (applied === 'failed') {
      this.logger.error({ ...fields, err: error }, 'task failed');
      this.events.emit('task:failed', { ...fields, error });
    } else if (applied === 'retry' && outcome?.type === 'retry') {
      const delay = outcome.when instanceof Date ? Math.max(0, outcome.when.getTime() - Date.now()) : outcome.when;
      this.logger.info({ ...fields, delay, err: error }, 'task failed and will be retried');
      this.events.emit('task:retrying', { ...fields, error, delay });
    } else if (applied === 'cancelled') {
      this.logger.info(fields, 'task cancelled');
      this.events.emit('task:cancelled', fields);
    } else if (applied === 'lost') {
      this.logger.warn(fields, 'task lost its lease, so this run is not recorded');
    } else if (applied === 'unserved' && outcome?.type === 'unserved' && (outcome.needs || outcome.hasRun)) {
      this.tellLackedSecret(fields, outcome.needs);
    } else if (applied === 'unserved') {
      this.tellUnserved(fields, run.claim.extras.version);
    } else if (OUTCOMES[applied]) {
      this.logger.info(fields, `task ${OUTCOMES[applied].replace('_', ' ')}`);
    }
  }

  private tellUnserved({ task, queue }: TaskEvent, version: number | undefined): void {
    if (!this.isNews(`${version} ${task}`)) return;
    const missing = version === undefined ? 'a task' : `version ${version} of a workflow`;
    this.logger.warn({ task, queue, version }, `this worker has no handler for ${missing}, and leaves it to another`);
  }

  private tellLackedSecret({ task, queue }: TaskEvent, fingerprint: string | undefined): void {
    if (!this.isNews(`secret ${fingerprint}`)) return;
    this.logger.warn({ task, queue, fingerprint }, "this worker lacks a task's secret, and leaves the task to another");
  }

  private isNews(lack: string): boolean {
    if (this.unservedNames.has(lack) || this.unservedNames.size >= MAX_UNSERVED_NAMES) return false;
    this.unservedNames.add(lack);
    return true;
  }
}

function describe({ id, claim, attempt }: ActiveRun): TaskEvent {
  return { id, task: claim.name, queue: claim.shard.queue, attempt };
}

function round(millis: number): number {
  return Math.round(millis * 10) / 10;
}
