import { Routine, settlesWithin } from '@drover/core';
import { sweepShard, tendLines, TICK, type Engine, type HandOffRelay } from '@drover/engine';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { ShardState } from '../claiming/shard-state.js';
import type { WorkerMetrics } from '../telemetry/metrics.js';

const MAX_STEPS = 50;
/** Retention is most of the cost of a quiet shard's sweep, so many shards take turns at it. */
const RETENTION = { shardsPerTurn: 128, mostTurns: 8 };

/** The upkeep of the queues that this worker serves: orphans, retention, expiry, and wake-ups that were lost. */
export class Sweeper extends Routine {
  private readonly period: number;
  private readonly sweeping = new Set<ShardState>();
  /** Shards whose retention is applied and waits for their next turn. */
  private readonly retained = new Set<ShardState>();
  private turn = 0;

  constructor(
    private readonly engine: Engine,
    private readonly loop: ClaimLoop,
    private readonly handOffs: HandOffRelay,
    private readonly metrics: WorkerMetrics | undefined,
    lease: number,
  ) {
    const every = Math.min(lease / 4, TICK);
    super({
      purpose: 'sweep a queue',
      logger: engine.logger,
      every,
      timer: engine.errands.after,
      runOnce: () => this.runOnce(),
    });
    this.period = every;
  }

  async runOnce(): Promise<void> {
    const served = [...this.loop.shardStates].filter((state) => state.work !== 'retired');
    const turns = Math.min(Math.ceil(served.length / RETENTION.shardsPerTurn), RETENTION.mostTurns);
    this.turn++;
    for (const [index, state] of served.entries()) if ((index + this.turn) % turns === 0) this.retained.delete(state);
    const due = served.filter((state) => !this.sweeping.has(state));
    const swept = Promise.all(due.map((state) => this.sweep(state)));
    // A shard that is down must not put gaps in the others' sweeps: after a gap, nothing is rescued.
    if (await settlesWithin(swept, this.period / 2)) await swept;
  }

  private async sweep(state: ShardState): Promise<void> {
    const { engine, loop, handOffs, metrics } = this;
    const { shard } = state;
    const skipsRetention = this.retained.has(state);
    // A little under the period, so that a lone worker's next turn is not refused.
    const period = this.period * 0.8;
    this.sweeping.add(state);
    try {
      let offset: number | undefined;
      for (let step = 0; step === 0 || (offset !== undefined && step < MAX_STEPS); step++) {
        if (!engine.connection.isReady) return;
        const report = await sweepShard(engine, shard, { period, grace: period, offset, skipsRetention });
        offset = report.unfinished;
        if (report.appliedRetention && offset === undefined) this.retained.add(state);
        // Another worker's code may have changed it since this one started.
        if (report.onOrphan) state.handlers.storedOnOrphan = report.onOrphan;
        if (report.hasWork && state.work !== 'ready') loop.wake(state);
        if (report.dueIn && state.work !== 'ready') loop.expectWork(state, report.dueIn);
        // Without a secret it would only keep some from the workers that can deliver them.
        if (report.hasHandOffs && !engine.gate.isShut) void handOffs.relay(shard);
        if (report.hasLines && step === 0) await this.tendLines(state);
        if (report.droppedFailed > 0) metrics?.droppedFailed.inc({ queue: shard.queue }, report.droppedFailed);
        if (report.rescued.length === 0) continue;
        metrics?.orphaned.inc({ queue: shard.queue }, report.rescued.length);
        engine.logger.warn({ queue: shard.queue, count: report.rescued.length }, 'found tasks whose worker has died');
      }
    } finally {
      this.sweeping.delete(state);
    }
  }

  /** The worker that put tasks in line for a shared limit may have died. This is how the others find out. */
  private async tendLines(state: ShardState): Promise<void> {
    const { engine, loop } = this;
    const limits = await tendLines(engine, state.shard, state.handlers.tasks);
    if (state.work !== 'ready' && limits.some((limit) => !loop.permits.isWaiting(state, limit))) loop.wake(state);
  }
}
