import { performance } from 'node:perf_hooks';
import { Routine } from '@drover/core';
import { renewLeases, type Engine } from '@drover/engine';
import type { LeaseGuard } from '@drover/engine/leases/guard';
import type { Feed } from '../claiming/shard-state.js';
import type { Holdings } from '../running/active-runs.js';
import type { Run } from '../running/run.js';

const MAX_PER_CALL = 500;

/** Keeps this worker's leases, and learns in the same call which are lost or cancelled. */
export class LeaseRenewer {
  private readonly routine: Routine;
  private readonly renewing = new Set<Feed>();

  constructor(
    private readonly engine: Engine,
    private readonly guard: LeaseGuard,
    private readonly holdings: Holdings,
    private readonly lease: number,
  ) {
    const every = Math.min(lease / 10, 400);
    this.routine = new Routine({
      purpose: 'renew leases',
      logger: engine.logger,
      every,
      runOnce: async () => this.runOnce(),
    });
  }

  start(): void {
    this.routine.start();
  }

  stop(): void {
    void this.routine.stop();
  }

  /** After a reconnect: a cancellation's notice may have been missed. */
  checkAll(): void {
    for (const run of this.holdings.runs) run.renewedAt = -Infinity;
    this.routine.wake();
  }

  /** A new run is due at once, since its cancellation's notice can overtake the reply that brought it. */
  runOnce(): void {
    this.guard.beat(!this.engine.connection.isBackedUp(this.lease / 10));
    const now = performance.now();
    const due = new Map<Feed, Run[]>();
    for (const run of this.holdings.runs) {
      if (now - run.renewedAt < this.lease / 4 || this.renewing.has(run.feed)) continue;
      if (!due.get(run.feed)?.push(run)) due.set(run.feed, [run]);
    }
    // Each shard by itself, so that one that is down cannot hold up the others. A failure is tried again next pass.
    for (const [feed, runs] of due) {
      this.renewing.add(feed);
      void this.check(runs)
        .catch(() => {})
        .finally(() => this.renewing.delete(feed));
    }
  }

  /** Renews runs of one shard now. */
  async check(runs: Run[]): Promise<void> {
    for (let at = 0; at < runs.length; at += MAX_PER_CALL) {
      const some = runs.slice(at, at + MAX_PER_CALL);
      const sentAt = performance.now();
      const claims = some.map(({ claim }) => claim);
      const statuses = await renewLeases(this.engine, (some[0] as Run).feed.shard, claims, this.lease);
      some.forEach((run, index) => {
        run.renewedAt = sentAt;
        this.holdings.onStatus(run, statuses[index] ?? 'lost');
      });
    }
  }
}
