import { performance } from 'node:perf_hooks';
import { cancellation, defuse, DroverError, holdOf, timedOut } from '@drover/core';
import { leaseLost, MAX_PREFETCHED_BYTES, renewLeases, sealOutcome } from '@drover/engine';
import type { Applied, Claim, ClaimOutcome, Engine, LeaseStatus } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';
import type { Trimmer } from '../background/trimmer.js';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { Pace } from '../claiming/pace.js';
import type { ShardState } from '../claiming/shard-state.js';
import type { Slots } from '../claiming/slots.js';
import type { WorkerSettings } from '../options.js';
import type { Reporter } from '../telemetry/reporter.js';
import { ActiveRun } from './active-run.js';
import type { Holds } from './holds.js';
import { leaveIfMissed } from './missing-secrets.js';
import { failure, outcomeOfAbort, outcomeOfError, outcomeOfResult, type PendingOutcome } from './outcome.js';

const MAX_RENEWALS_PER_CALL = 500;

/**
 * The tasks under this worker's lease, and every way that a run can end. The common path reads from the top: `hold`,
 * `begin`, `onReturned`, `end`, `record`, and once Redis has answered, `release`.
 */
export class ActiveRuns {
  readonly runs = new Set<ActiveRun>();
  /** Handlers that were given up on and have not settled yet. */
  abandoned = 0;

  constructor(
    private readonly engine: Engine,
    private readonly settings: Pick<WorkerSettings, 'lease' | 'timeoutGrace' | 'maxDataSize'>,
    private readonly slots: Slots,
    private readonly pace: Pace,
    private readonly loop: ClaimLoop,
    private readonly guard: LeaseGuard,
    private readonly reporter: Reporter,
    private readonly trimmer: Trimmer,
    private readonly holds: Holds,
  ) {}

  hold(shardState: ShardState, claim: Claim): ActiveRun {
    const run = new ActiveRun(shardState, claim, this.loop.permits.take(claim));
    this.runs.add(run);
    return run;
  }

  /** It was prefetched. If the event loop is blocked past `startBy`, its lease is left to expire. */
  holdUntil(run: ActiveRun, startBy: number): void {
    run.prefetchWait = 0;
    this.guard.limit(run.claim.guarded, startBy);
  }

  /** Its handler is about to be called. */
  begin(run: ActiveRun): void {
    const { timeout } = run;
    run.move('begin');
    run.startedAt = performance.now();
    this.guardUntil(run, run.startedAt + (timeout ?? Infinity));
    if (timeout !== undefined) run.setTimer(timeout, () => this.interrupt(run, timedOut(timeout)));
    this.reporter.started(run);
  }

  onReturned(run: ActiveRun, result: unknown): void {
    if (run.state !== 'running') return this.onSettledLate(run);
    this.end(run, outcomeOfResult(run, result, this.settings.maxDataSize));
  }

  onThrown(run: ActiveRun, thrown: unknown): void {
    const error = defuse(thrown);
    if (run.state !== 'running') return this.onSettledLate(run);
    const outcome = leaveIfMissed(this.engine, run, error) ?? outcomeOfError(run, error, this.engine.logger);
    const hold = holdOf(error, run.shardState);
    this.end(run, outcome && hold ? this.holds.place(run, hold).then(() => outcome) : outcome);
  }

  /** Ends a run, unless it has ended. Without an outcome nothing is sent, and its lease is left to expire. */
  end(run: ActiveRun, outcome: PendingOutcome): void {
    if (run.move('end')) this.finish(run, outcome);
  }

  /** `recorded` is an outcome that Redis has already, in place of one to send. */
  private finish(run: ActiveRun, outcome: PendingOutcome, recorded?: ClaimOutcome): void {
    run.clearTimer();
    if (run.startedAt !== undefined) this.clock(run, run.startedAt);
    const { lastWrite, beganAt, duration } = run;
    run.wholeDuration = beganAt === undefined ? duration : Math.max(duration, run.shardState.now() - beganAt);
    if (!outcome) {
      this.leaveSlot(run);
      this.release(run, recorded, recorded?.type ?? 'lost');
    } else if (lastWrite || outcome instanceof Promise) {
      void Promise.all([outcome, lastWrite]).then(([decided]) => this.record(run, decided));
    } else {
      this.record(run, outcome);
    }
  }

  private clock(run: ActiveRun, startedAt: number): void {
    const now = performance.now();
    run.duration = now - startedAt;
    if (run.handler) this.pace.ran(run.handler, startedAt, now, this.slots.limit);
    // From here on, a blocked event loop is not this task's fault.
    this.guardUntil(run, Infinity);
  }

  private guardUntil({ claim, permit }: ActiveRun, deadline: number): void {
    this.guard.limit(claim.guarded, deadline);
    permit?.guardUntil(deadline);
  }

  private record(run: ActiveRun, outcome: ClaimOutcome): void {
    const { claim, handler, prefetchWait = 0 } = run;
    // Large results would pile up here faster than they can be sent.
    const isLarge = outcome.type === 'completed' && outcome.result.length > MAX_PREFETCHED_BYTES;
    if (handler && isLarge) this.pace.forget(handler);
    this.leaveSlot(run);
    const stored = sealOutcome(this.engine.cipher, claim, outcome);
    this.loop.settle(run.shardState, {
      claim,
      outcome: stored,
      startedAt: prefetchWait >= 1 ? run.storedStart : undefined,
      onApplied: (applied) => this.release(run, outcome, applied, stored),
      onTooLarge: (error) => this.record(run, failure(run, error)),
    });
  }

  /** A batch shares one slot. A task that has none yet is about to take one. */
  slotsByQueue(): [queue: string, slots: number][] {
    const byQueue = new Map<string, Set<object>>();
    for (const run of this.runs) {
      const { queue } = run.claim.shard;
      if (run.slot || !run.hasEnded) byQueue.set(queue, (byQueue.get(queue) ?? new Set()).add(run.slot ?? run));
    }
    return [...byQueue].map(([queue, slots]) => [queue, slots.size]);
  }

  private leaveSlot(run: ActiveRun): void {
    if (!run.slot) return;
    this.slots.leaveSlot(run.slot);
    run.slot = undefined;
    this.loop.onCapacity();
  }

  /** `stored` is the outcome as it was sent. Retention sends a result to Redis again. */
  private release(run: ActiveRun, outcome: ClaimOutcome | undefined, applied: Applied, stored = outcome): void {
    this.runs.delete(run);
    this.guard.release(run.claim.guarded);
    run.permit?.release();
    if (applied === stored?.type) this.trimmer.count(run, stored);
    this.reporter.ended(run, outcome, applied);
    this.loop.schedule();
  }

  /** Gives up a workflow's lease while its handler is still running. Returns false if it has news to read first. */
  async suspend(run: ActiveRun, until: number | undefined, cancelling: boolean): Promise<boolean> {
    await run.lastWrite;
    const outcome: ClaimOutcome = { type: 'suspend', until, cancelling };
    const applied = await new Promise<Applied>((onApplied) =>
      this.loop.settle(run.shardState, { claim: run.claim, outcome, onApplied }),
    );
    if (applied === 'lost') throw leaseLost();
    if (applied === 'refused') {
      // The notice of the message or cancellation may have been missed.
      await this.renew([run]);
      return false;
    }
    if (run.move('end')) this.finish(run, undefined, outcome);
    return true;
  }

  /** Renews the leases of runs of one shard, and acts on what Redis says of each. */
  async renew(runs: ActiveRun[]): Promise<void> {
    for (let at = 0; at < runs.length; at += MAX_RENEWALS_PER_CALL) {
      const some = runs.slice(at, at + MAX_RENEWALS_PER_CALL);
      const sentAt = performance.now();
      const claims = some.map(({ claim }) => claim);
      const statuses = await renewLeases(this.engine, (claims[0] as Claim).shard, claims, this.settings.lease);
      some.forEach((run, index) => {
        run.renewedAt = sentAt;
        this.onStatus(run, statuses[index] ?? 'lost');
      });
    }
  }

  find({ shard, jobId }: { shard: string; jobId: string }): ActiveRun[] {
    return [...this.runs].filter(({ claim }) => claim.jobId === jobId && claim.shard.own === shard);
  }

  /** What a claim, a renewal or a notice says of a run. */
  onStatus(run: ActiveRun, status: LeaseStatus): void {
    if (run.hasEnded) return;
    if (status === 'lost') this.interrupt(run, leaseLost());
    if (status === 'cancel') this.interrupt(run, cancellation({ id: run.id }));
    if (status === 'cancel' || status === 'message') run.messageListeners?.forEach((listener) => listener());
  }

  /** Aborts what is left at the shutdown deadline, and puts it back without using an attempt. */
  putBackAll(): void {
    for (const run of this.runs) {
      if (run.hasEnded) continue;
      const stopped = new DroverError('STOPPED', 'The worker reached its shutdownTimeout before the task had ended.');
      // An earlier abort comes first: one that is past its timeout has used its attempt.
      const outcome: PendingOutcome =
        run.state === 'held' ? { type: 'unstarted' } : (this.outcomeOfAbort(run) ?? this.outcomeOfAbort(run, stopped));
      // First, so that a checkpoint set by an abort listener is written under the lease.
      run.abort(stopped);
      this.end(run, outcome);
    }
  }

  private interrupt(run: ActiveRun, reason: DroverError): void {
    if (run.state === 'aborted') return;
    const isLost = reason.code === 'LEASE_LOST';
    // A cancelled workflow keeps its state and goes on, to undo its steps.
    if (run.isWorkflow && !isLost) return run.abort(reason);
    if (run.move('abort')) run.setTimer(this.settings.timeoutGrace, () => this.abandon(run));
    run.abort(reason);
    // Redis ends it as cancelled, and counts no start.
    if (run.state === 'held') this.end(run, isLost ? undefined : { type: 'unstarted' });
  }

  private abandon(run: ActiveRun): void {
    // A batch is one handler, which is given up on only with the last of its tasks.
    if (run.slot?.holders !== 1) return this.end(run, this.outcomeOfAbort(run));
    run.move('abandon');
    this.abandoned++;
    this.reporter.abandoned(run);
    this.finish(run, this.outcomeOfAbort(run));
  }

  /** A handler has settled after something else decided its run's outcome. */
  private onSettledLate(run: ActiveRun): void {
    if (run.state === 'aborted') this.end(run, this.outcomeOfAbort(run));
    else if (run.move('settle')) this.abandoned--;
  }

  private outcomeOfAbort(run: ActiveRun, reason = run.abortReason): PendingOutcome {
    return reason && outcomeOfAbort(run, reason, this.engine.logger);
  }
}
