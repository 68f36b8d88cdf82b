import { performance } from 'node:perf_hooks';
import { Routine } from '@drover/core';
import type { Engine } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';
import type { ShardState } from '../claiming/shard-state.js';
import type { ActiveRun } from '../running/active-run.js';
import type { ActiveRuns } from '../running/active-runs.js';

/** Keeps this worker's leases, and learns in the same call which are lost or cancelled. */
export class LeaseRenewer extends Routine {
  private readonly renewing = new Set<ShardState>();
  /** `performance.now()` when a renewal last failed. */
  private failedAt = -Infinity;

  constructor(
    private readonly engine: Engine,
    private readonly guard: LeaseGuard,
    private readonly activeRuns: ActiveRuns,
    private readonly lease: number,
  ) {
    const every = Math.min(lease / 10, 400);
    super({ purpose: 'renew leases', logger: engine.logger, every, runOnce: async () => this.runOnce() });
  }

  /** After a reconnect: a cancellation's notice may have been missed. */
  checkAll(): void {
    for (const run of this.activeRuns.runs) run.renewedAt = -Infinity;
    this.wake();
  }

  /** A new run is due at once, since its cancellation's notice can overtake the reply that brought it. */
  runOnce(): void {
    const now = performance.now();
    this.guard.beat(!this.needsGuard(now));
    const due = new Map<ShardState, ActiveRun[]>();
    for (const run of this.activeRuns.runs) {
      if (now - run.renewedAt < this.lease / 4 || this.renewing.has(run.shardState)) continue;
      if (!due.get(run.shardState)?.push(run)) due.set(run.shardState, [run]);
    }
    // Each shard by itself, so that one that is down cannot hold up the others. A failure is tried again next pass.
    for (const [shardState, runs] of due) {
      this.renewing.add(shardState);
      void this.activeRuns
        .renew(runs)
        .catch(() => (this.failedAt = performance.now()))
        .finally(() => this.renewing.delete(shardState));
    }
  }

  /** Whether its connection is too busy to carry a renewal, or keeps breaking before one is through. */
  private needsGuard(now: number): boolean {
    const { connection } = this.engine;
    // Over a connection that stays away no outcome can be sent either, so the tasks are better off with another worker.
    if (!connection.isReady && now - connection.readySince > this.lease) return false;
    return connection.isBackedUp(this.lease / 10) || now - this.failedAt < this.lease / 5;
  }
}
