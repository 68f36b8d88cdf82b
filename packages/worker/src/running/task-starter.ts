import { performance } from 'node:perf_hooks';
import { DroverError, hasCode, inCleanContext, messageOf, messagingSpan, takeWorkflowTurn } from '@drover/core';
import { throughMiddleware, tracing, type Handler, type Middleware, type RunContext } from '@drover/core';
import { openCarrier, type Claim, type Engine } from '@drover/engine';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { Prefetch } from '../claiming/prefetch.js';
import { hasVersion } from '../claiming/queue-handlers.js';
import type { ShardState } from '../claiming/shard-state.js';
import type { Slots } from '../claiming/slots.js';
import type { WorkerSettings } from '../options.js';
import type { ActiveRun } from './active-run.js';
import type { ActiveRuns } from './active-runs.js';
import { BatchBarrier } from './batch-barrier.js';
import { BatchGatherer } from './batch-gatherer.js';
import { findKey } from './find-key.js';
import { leaveIfUnreadable } from './missing-secrets.js';
import { failure } from './outcome.js';
import { openContext, type ContextServices } from './port.js';
import { PrefetchedRuns } from './prefetched-runs.js';
import { SuspectTrials } from './suspect-trials.js';

/**
 * Takes each claim to its handler. The common path reads from the top: `accept`, `route`, `start` and `call`. Some tasks
 * need something first: a slot, a key, a batch, an empty worker, or another worker.
 */
export class TaskStarter {
  readonly prefetched: PrefetchedRuns;
  private readonly gatherer: BatchGatherer;
  private readonly trials: SuspectTrials;
  private isStopping = false;

  constructor(
    private readonly engine: Engine,
    private readonly settings: Pick<WorkerSettings, 'lease' | 'middleware'>,
    private readonly slots: Slots,
    prefetch: Prefetch,
    private readonly loop: ClaimLoop,
    private readonly activeRuns: ActiveRuns,
    private readonly services: ContextServices,
  ) {
    this.prefetched = new PrefetchedRuns(slots, prefetch, loop, activeRuns, (run) => this.route(run));
    this.gatherer = new BatchGatherer(slots, (handler, runs) => this.startBatch(handler, runs));
    this.trials = new SuspectTrials(loop, activeRuns, engine.logger, (runs) => {
      for (const run of runs) this.start(run, run.handler as Handler);
      this.flushBatches();
    });
  }

  /** The last `prefetched` of the claims have no slot. `leasedAt` is on the clock of `performance.now`. */
  accept(shardState: ShardState, claims: Claim[], prefetched: number, leasedAt: number): void {
    const runs = claims.map((claim) => this.activeRuns.hold(shardState, claim));
    this.prefetched.join(shardState, runs, prefetched, leasedAt, (placed) => this.routeAll(placed, leasedAt));
  }

  private routeAll(runs: ActiveRun[], leasedAt: number): void {
    const sureUntil = leasedAt + this.settings.lease / 2;
    for (const [index, run] of runs.entries()) {
      // After a slow reply, or a handler that blocked, the rest may have passed to another worker.
      if (performance.now() > sureUntil) return this.routeOnceRenewed(runs.slice(index));
      this.route(run);
    }
  }

  private route(run: ActiveRun): void {
    const { handler, claim } = run;
    if (run.hasEnded) return;
    if (this.isStopping || this.engine.gate.isShut || run.permit?.isStale()) return this.putBack(run);
    const { needsKey, cancel } = claim.extras;
    if (!handler || !hasVersion(handler, claim)) {
      return this.activeRuns.end(run, { type: 'unserved' });
    }
    const left = leaveIfUnreadable(this.engine, run);
    if (left) return this.activeRuns.end(run, left);
    if (needsKey) {
      return this.activeRuns.end(run, findKey(this.engine, run, handler, this.loop.shardStates, this.settings.lease));
    }
    run.accept();
    if (cancel) this.activeRuns.onStatus(run, 'cancel');
    if (!this.trials.take(run)) this.start(run, handler);
  }

  /** A held run gets a slot here, or a place in a batch. If there is none, it goes back to its queue. */
  private start(run: ActiveRun, handler: Handler): void {
    if (run.hasEnded) return;
    const isBatch = handler.settings.batch !== undefined;
    const hasPlace = isBatch ? this.gatherer.add(handler, run) : (run.slot = this.slots.takeSlot());
    if (!hasPlace) this.putBack(run);
    else if (!isBatch) this.call(run, (ctx) => handler.run(ctx));
  }

  private call(
    run: ActiveRun,
    handle: (ctx: RunContext) => unknown,
    onSettled?: (ctx: RunContext | undefined) => void,
  ): void {
    const ctx = this.openContext(run);
    if (!ctx) return onSettled?.(undefined);
    const returned = (result: unknown) => {
      this.activeRuns.onReturned(run, result);
      onSettled?.(ctx);
    };
    const thrown = (error: unknown) => {
      this.activeRuns.onThrown(run, error);
      onSettled?.(ctx);
    };
    this.activeRuns.begin(run);
    try {
      const { middleware } = this.settings;
      const outcome = run.isWorkflow
        ? takeWorkflowTurn(ctx, handle, (once) => invoke(run, ctx, middleware, once))
        : invoke(run, ctx, middleware, handle);
      Promise.resolve(outcome).then(returned, thrown);
    } catch (error) {
      thrown(error);
    }
  }

  /** A stored task that cannot be decoded fails, alone. */
  private openContext(run: ActiveRun): RunContext | undefined {
    try {
      if (run.claim.extras.damage) throw run.claim.extras.damage;
      return openContext(run, this.services);
    } catch (cause) {
      const error = hasCode(cause, 'DAMAGED', 'NO_SECRET')
        ? cause
        : new DroverError('INVALID_INPUT', `The stored task cannot be decoded: ${messageOf(cause)}`, { cause });
      this.activeRuns.end(run, failure(run, error));
      return undefined;
    }
  }

  private startBatch(handler: Handler, runs: ActiveRun[]): void {
    const barrier = new BatchBarrier(handler, runs.length);
    for (const run of runs) {
      this.call(
        run,
        (ctx) => barrier.arrive(ctx),
        (ctx) => barrier.leave(ctx),
      );
    }
  }

  private routeOnceRenewed(runs: ActiveRun[]): void {
    const resume = this.loop.pause();
    void this.activeRuns
      .renew(runs)
      .then(
        () => this.routeAll(runs, performance.now()),
        () => runs.forEach((run) => this.putBack(run)),
      )
      .finally(resume);
  }

  private putBack(run: ActiveRun): void {
    this.activeRuns.end(run, { type: 'unstarted' });
  }

  /** Starts the batches that are gathering, and puts back whatever else has not started or is claimed from now on. */
  stop(): void {
    this.isStopping = true;
    this.trials.stop();
    this.prefetched.close();
    this.flushBatches();
  }

  flushBatches(): void {
    this.gatherer.flush();
  }
}

/** Calls `handle` inside a context of its own, the run's span and the middleware. Returns its result, or a promise of it. */
function invoke(
  run: ActiveRun,
  ctx: RunContext,
  middleware: readonly Middleware[],
  handle: (ctx: RunContext) => unknown,
): unknown {
  const tracer = tracing();
  const call = () => (middleware.length === 0 ? handle(ctx) : throughMiddleware(middleware, ctx, handle));
  if (!tracer) return inCleanContext(call);
  const span = messagingSpan('process', ctx.queue, ctx.task, {
    'messaging.message.id': ctx.id,
    'drover.attempt': ctx.attempt,
  });
  // An empty carrier starts a new trace.
  const parent = openCarrier(run.shardState.writer.engine.cipher, run.claim.options.trace ?? {});
  return inCleanContext(() => tracer.span({ ...span, parent }, call));
}
