import { performance } from 'node:perf_hooks';
import {
  asPermanent,
  decode,
  DroverError,
  inCleanContext,
  messageOf,
  PutBack,
  settlesWithin,
  shardOf,
  takeWorkflowTurn,
  type Handler,
  type RunContext,
} from '@drover/core';
import { copyToShard, loadStockBridge, readOptions, type Claim, type ClaimOutcome } from '@drover/engine';
import { BatchBarrier } from './batch-barrier.js';
import { BatchGatherer } from './batch-gatherer.js';
import type { ShardState } from '../claiming/shard-state.js';
import type { ActiveRuns, NodeParts } from './active-runs.js';
import { invoke } from './invoke.js';
import { failure } from './outcome.js';
import { WorkerContext, type ContextServices } from './context.js';
import type { ActiveRun } from './run.js';

/** After this many lost leases in a row, a task runs with nothing beside it, which shows whether it is the cause. */
const RUN_ALONE_FROM = 2;

/** Takes each claim to its handler, or to what it needs first: a key, a batch, an empty worker, or another worker. */
export class TaskStarter {
  isStopping = false;
  private readonly gatherer: BatchGatherer;
  /** The task that waits for the worker to empty, or runs alone in it. */
  private solitary: { run: ActiveRun; isWaiting: boolean } | undefined;

  constructor(
    private readonly parts: NodeParts,
    private readonly activeRuns: ActiveRuns,
    private readonly services: ContextServices,
  ) {
    this.gatherer = new BatchGatherer(parts.slots, (handler, runs) => this.startBatch(handler, runs));
  }

  /** `leasedAt` is on the clock of `performance.now`. */
  accept(shardState: ShardState, claims: Claim[], leasedAt: number): void {
    this.routeAll(
      claims.map((claim) => this.activeRuns.hold(shardState, claim)),
      leasedAt,
    );
  }

  /** Starts the solitary task if the worker has emptied. */
  onPass(): void {
    const { solitary } = this;
    if (!solitary?.isWaiting || this.activeRuns.runs.size > 1 || !this.parts.loop.isQuiet) return;
    solitary.isWaiting = false;
    const { run } = solitary;
    run.store.markAlone().then(
      () => this.start(run, true),
      () => this.activeRuns.end(run, { type: 'unstarted' }),
    );
  }

  stop(): void {
    this.isStopping = true;
    if (this.solitary?.isWaiting) this.activeRuns.end(this.solitary.run, { type: 'unstarted' });
    this.flushBatches();
  }

  flushBatches(): void {
    this.gatherer.flush();
  }

  private routeAll(runs: ActiveRun[], leasedAt: number): void {
    const sureUntil = leasedAt + this.parts.settings.lease / 2;
    for (const [index, run] of runs.entries()) {
      // After a slow reply, or a handler that blocked, the rest may have passed to another worker.
      if (performance.now() > sureUntil) return this.routeOnceConfirmed(runs.slice(index));
      this.route(run);
    }
  }

  private routeOnceConfirmed(runs: ActiveRun[]): void {
    this.parts.loop.holds++;
    void this.parts
      .checkLeases(runs)
      .then(
        () => this.routeAll(runs, performance.now()),
        () => runs.forEach((run) => this.activeRuns.end(run, { type: 'unstarted' })),
      )
      .finally(() => this.resumeClaiming());
  }

  private route(run: ActiveRun): void {
    const { handler, claim } = run;
    if (run.phase === 'ended') return;
    if (this.isStopping) return this.activeRuns.end(run, { type: 'unstarted' });
    const { version, needsKey, lost = 0, repeats, cancel } = claim.extras;
    if (!handler || (version !== undefined && !handler.settings.versions?.some((held) => held.version === version))) {
      return this.activeRuns.end(run, { type: 'unserved' });
    }
    if (needsKey) return this.activeRuns.end(run, this.findKey(run, handler));
    if (repeats) this.continueStockSchedule(run);
    if (cancel) this.activeRuns.onStatus(run, 'cancel');
    if (lost >= RUN_ALONE_FROM) this.isolate(run);
    else this.start(run, false);
  }

  private start(run: ActiveRun, alone: boolean): void {
    const { handler } = run;
    if (!handler || run.phase === 'ended') return;
    const isBatch = handler.settings.batch !== undefined;
    const hasRoom = isBatch && !alone ? this.gatherer.add(handler, run) : (run.slot = this.parts.slots.takeSlot());
    if (!hasRoom) this.activeRuns.end(run, { type: 'unstarted' });
    else if (!isBatch) this.call(run, (ctx) => handler.run(ctx));
    else if (alone) this.startBatch(handler, [run]);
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
      const { middleware } = this.parts.settings;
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
      run.options = readOptions(run.claim.options, run.id !== run.claim.jobId);
      return new WorkerContext(run, this.services);
    } catch (cause) {
      const error = new DroverError('INVALID_INPUT', `The stored task cannot be decoded: ${messageOf(cause)}`, {
        cause,
      });
      this.activeRuns.end(run, failure(run, error));
      return undefined;
    }
  }

  private async findKey(run: ActiveRun, handler: Handler): Promise<ClaimOutcome> {
    const { name, shard, data, extras } = run.claim;
    const limits = handler.settings.keyLimits ?? { group: name, concurrency: 1, ordered: false };
    // Its definition gained a key in mid-run. A failure would skip its undos, and a move would leave its journal behind.
    const hasBegun = extras.version !== undefined;
    let key: string;
    try {
      const found = Promise.resolve(extras.links?.rawKey ?? inCleanContext(() => handler.keyOf(decode(data))));
      // Ordered keys wait for this answer, so a schema that hangs must not be waited for.
      if (!(await settlesWithin(found, this.parts.settings.lease))) return { type: 'unserved' };
      key = await found;
    } catch (error) {
      if (error instanceof PutBack) return { type: 'unserved' };
      return hasBegun ? { type: 'keyed', key: run.id, limits } : failure(run, asPermanent(error));
    }
    const index = shardOf(key, shard.count);
    const home = this.parts.loop.shardStates.find(
      (shardState) => shardState.shard.queue === shard.queue && shardState.shard.index === index,
    );
    if (!home || index === shard.index || hasBegun) return { type: 'keyed', key, limits };
    return copyToShard(this.parts.engine, run.claim, home.shard, key, limits).then(
      () => ({ type: 'moved', shard: index }),
      () => ({ type: 'unstarted' }),
    );
  }

  private isolate(run: ActiveRun): void {
    if (this.solitary) return this.activeRuns.end(run, { type: 'unstarted' });
    this.solitary = { run, isWaiting: true };
    this.parts.loop.holds++;
    this.parts.engine.logger.warn(
      { id: run.id, task: run.claim.name },
      'this task has lost its worker twice, so it runs alone',
    );
    run.onReleased = () => {
      this.solitary = undefined;
      this.resumeClaiming();
    };
  }

  private resumeClaiming(): void {
    this.parts.loop.holds--;
    this.parts.loop.schedule();
  }

  /** Its next job must exist before this one ends and, perhaps, is removed. */
  private continueStockSchedule(run: ActiveRun): void {
    const { engine } = this.parts;
    run.prerequisite = loadStockBridge()
      .then(({ repeatWithStock }) => repeatWithStock(engine, run.claim))
      .catch((err: unknown) =>
        engine.logger.error({ err, id: run.id }, 'could not add the next job of a BullMQ job scheduler'),
      );
  }
}
