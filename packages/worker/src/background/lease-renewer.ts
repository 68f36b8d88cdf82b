import { performance } from 'node:perf_hooks';
import { Routine } from '@drover/core';
import type { Engine } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';
import type { ShardState } from '../claiming/shard-state.js';
import type { ShardStates } from '../claiming/shard-states.js';
import type { ActiveRun } from '../running/active-run.js';
import type { ActiveRuns } from '../running/active-runs.js';

/** A worker that gets no answer for this many leases cannot record outcomes either, so its tasks should pass to another. */
const MOST_LEASES_UNANSWERED = 2;

/** Keeps this worker's leases, and learns in the same call which are lost or cancelled. */
export class LeaseRenewer extends Routine {
  private readonly renewing = new Set<ShardState>();
  /** `performance.now()` when a shard was first sent a renewal that it has yet to answer. */
  private readonly unansweredSince = new Map<ShardState, number>();

  constructor(
    private readonly engine: Engine,
    private readonly guard: LeaseGuard,
    private readonly activeRuns: ActiveRuns,
    private readonly shardStates: ShardStates,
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
    // Each shard by itself, so that one that is down cannot hold up the others.
    for (const [shardState, runs] of due) void this.renew(shardState, runs, now);
    for (const shardState of this.unansweredSince.keys()) {
      if (!this.renewing.has(shardState)) this.unansweredSince.delete(shardState);
    }
  }

  private async renew(shardState: ShardState, runs: ActiveRun[], now: number): Promise<void> {
    this.renewing.add(shardState);
    if (!this.unansweredSince.has(shardState)) this.unansweredSince.set(shardState, now);
    try {
      await this.activeRuns.renew(runs);
      this.unansweredSince.delete(shardState);
    } catch {
      // It is tried again next pass.
    }
    this.renewing.delete(shardState);
  }

  /** Whether the worker's connection is too busy to carry a renewal, or breaks before a renewal or a claim is through. */
  private needsGuard(now: number): boolean {
    const { lease } = this;
    const isLate = (since: number) => now - since > lease / 10 && now - since < MOST_LEASES_UNANSWERED * lease;
    return (
      this.engine.connection.isBackedUp(lease / 10) ||
      [...this.unansweredSince.values()].some(isLate) ||
      [...this.shardStates.calling].some(({ exchange }) => isLate(exchange.unansweredSince))
    );
  }
}
