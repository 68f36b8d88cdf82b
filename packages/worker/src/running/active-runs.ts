import { performance } from 'node:perf_hooks';
import { defuse, DroverError, formatDuration, hasCode, Suspended } from '@drover/core';
import { leaseLost, type Applied, type Claim, type Engine, type LeaseStatus, type ClaimOutcome } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { ShardState } from '../claiming/shard-state.js';
import type { WorkerSettings } from '../options.js';
import { failure, outcomeOfError, outcomeOfResult, outcomeOfStop } from './outcome.js';
import type { Reporter } from '../telemetry/reporter.js';
import type { Slots } from '../claiming/slots.js';
import { ActiveRun } from './run.js';
import type { Trimmer } from '../background/trimmer.js';

export interface NodeParts {
  engine: Engine;
  settings: WorkerSettings;
  guard: LeaseGuard;
  slots: Slots;
  loop: ClaimLoop;
  reporter: Reporter;
  trimmer: Trimmer;
  /** Asks Redis about these runs now. */
  checkLeases(runs: ActiveRun[]): Promise<void>;
}

/** The tasks under this worker's lease, and every way that a run can end: by itself, aborted, or given up on. */
export class ActiveRuns {
  readonly runs = new Set<ActiveRun>();
  /** Handlers that were given up on and have not settled yet. */
  abandoned = 0;

  constructor(private readonly parts: NodeParts) {}

  hold(shardState: ShardState, claim: Claim): ActiveRun {
    const run = new ActiveRun(shardState, claim, this.parts.engine);
    this.runs.add(run);
    return run;
  }

  /** Its handler is about to be called. */
  begin(run: ActiveRun): void {
    const { timeout } = run;
    run.phase = 'running';
    run.startedAt = performance.now();
    if (timeout !== undefined) {
      this.parts.guard.limit(run.claim.guarded, run.startedAt + timeout);
      run.setTimer(timeout, () => this.interrupt(run, timedOut(timeout)));
    }
    this.parts.reporter.started(run);
  }

  onReturned(run: ActiveRun, result: unknown): void {
    if (!this.endedOtherwise(run)) this.end(run, outcomeOfResult(run, result, this.parts.settings.maxDataSize));
  }

  onThrown(run: ActiveRun, thrown: unknown): void {
    const error = defuse(thrown);
    if (!this.endedOtherwise(run)) {
      this.end(run, error instanceof Suspended ? undefined : outcomeOfError(run, error, this.parts.engine.logger));
    }
  }

  /** What a renewal or a notice says of a run. */
  onStatus(run: ActiveRun, status: LeaseStatus): void {
    if (run.phase === 'ended') return;
    if (status === 'lost') this.interrupt(run, leaseLost());
    if (status === 'cancel') {
      this.interrupt(run, new DroverError('TASK_CANCELLED', 'The task was cancelled.', { id: run.id }));
    }
    if (status === 'cancel' || status === 'message') run.messageListeners?.forEach((listener) => listener());
  }

  /** Aborts what is left at the shutdown deadline, and puts it back without using an attempt. */
  putBackAll(): void {
    for (const run of this.runs) {
      if (run.phase === 'ended') continue;
      const stopped = new DroverError('STOPPED', 'The worker reached its shutdownTimeout before the task had ended.');
      // One that is past its timeout has used its attempt.
      const outcome = this.outcomeOfAbort(run) ?? outcomeOfStop(run, stopped);
      // First, so that a checkpoint set by an abort listener is written under the lease.
      run.abort(stopped);
      this.end(run, outcome);
    }
  }

  /** Gives up a workflow's lease while its handler is still running. */
  async suspend(run: ActiveRun, until: number | undefined, cancelling: boolean): Promise<boolean> {
    await run.lastWrite;
    const outcome: ClaimOutcome = { type: 'suspend', until, cancelling };
    const applied = await new Promise<Applied>((onApplied) =>
      this.parts.loop.settle(run.shardState, { claim: run.claim, outcome, onApplied }),
    );
    if (applied === 'lost') throw leaseLost();
    if (applied === 'refused') {
      // The notice of the message or cancellation may have been missed.
      await this.parts.checkLeases([run]);
      return false;
    }
    this.end(run, undefined, outcome);
    return true;
  }

  /** Frees the run's slot and records its outcome. Without one there is nothing to record: `recorded` was, or it is lost. */
  end(run: ActiveRun, outcome: ClaimOutcome | Promise<ClaimOutcome> | undefined, recorded?: ClaimOutcome): void {
    if (run.phase === 'ended') return;
    run.phase = 'ended';
    run.clearTimer();
    const duration = run.startedAt === undefined ? 0 : performance.now() - run.startedAt;
    // The handler has settled, so blocking is no longer its fault.
    this.parts.guard.limit(run.claim.guarded, Infinity);
    const { lastWrite } = run;
    if (!outcome) {
      this.leaveSlot(run);
      this.release(run, recorded, recorded?.type ?? 'lost', duration);
    } else if (lastWrite || outcome instanceof Promise) {
      void Promise.all([outcome, lastWrite]).then(([decided]) => this.settle(run, decided, duration));
    } else {
      this.settle(run, outcome, duration);
    }
  }

  private settle(run: ActiveRun, outcome: ClaimOutcome, duration: number): void {
    this.leaveSlot(run);
    this.record(run, outcome, duration);
  }

  private record(run: ActiveRun, outcome: ClaimOutcome, duration: number): void {
    this.parts.loop.settle(run.shardState, {
      claim: run.claim,
      outcome,
      onApplied: (applied) => this.release(run, outcome, applied, duration),
      onTooLarge: (error) => this.record(run, failure(run, error), duration),
    });
  }

  private leaveSlot(run: ActiveRun): void {
    if (!run.slot) return;
    this.parts.slots.leaveSlot(run.slot);
    this.parts.loop.onCapacity();
  }

  private release(run: ActiveRun, outcome: ClaimOutcome | undefined, applied: Applied, duration: number): void {
    this.runs.delete(run);
    this.parts.guard.release(run.claim.guarded);
    if (applied === outcome?.type) this.parts.trimmer.count(run, outcome);
    this.parts.reporter.ended(run, outcome, applied, duration);
    run.onReleased?.();
    this.parts.loop.schedule();
  }

  private interrupt(run: ActiveRun, reason: DroverError): void {
    const isLost = reason.code === 'LEASE_LOST';
    // A cancelled workflow goes on, to undo its steps.
    const goesOn = run.isWorkflow && !isLost;
    if (run.inGrace) return;
    if (!goesOn && run.phase === 'running') {
      run.inGrace = true;
      run.setTimer(this.parts.settings.timeoutGrace, () => this.abandon(run));
    }
    run.abort(reason);
    if (!goesOn && run.phase === 'held') this.end(run, isLost ? undefined : { type: 'cancelled' });
  }

  private abandon(run: ActiveRun): void {
    // A batch is one handler, which is given up on only with the last of its tasks.
    if (run.slot?.holders === 1) {
      run.abandoned = true;
      this.abandoned++;
      this.parts.reporter.abandoned(run);
    }
    this.end(run, this.outcomeOfAbort(run));
  }

  /** Whether what the handler did no longer decides the outcome. */
  private endedOtherwise(run: ActiveRun): boolean {
    if (run.abandoned) this.abandoned--;
    if (run.inGrace) this.end(run, this.outcomeOfAbort(run));
    return run.phase === 'ended';
  }

  private outcomeOfAbort(run: ActiveRun): ClaimOutcome | Promise<ClaimOutcome> | undefined {
    const reason = run.abortReason;
    if (hasCode(reason, 'TIMEOUT')) return outcomeOfError(run, reason, this.parts.engine.logger);
    return run.abortReason?.code === 'TASK_CANCELLED' && !run.isWorkflow
      ? { type: 'cancelled', attempts: run.attempt }
      : undefined;
  }
}

function timedOut(timeout: number): DroverError {
  return new DroverError('TIMEOUT', `The task ran past its timeout of ${formatDuration(timeout)}.`);
}
