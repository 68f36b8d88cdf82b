import { after, isUnanswered } from '@drover/core';
import { EndedTally, type ClaimOutcome, type Engine, type Shard } from '@drover/engine';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import { inLanes } from '../in-lanes.js';
import type { ActiveRun } from '../running/active-run.js';
import type { WorkerMetrics } from '../telemetry/metrics.js';

/** Retention is applied when it is due, or once no task has ended for this long. */
const LULL = 50;

/** Applies retention as this worker ends tasks, in batches, since the sweep is too seldom for large or quick ones. */
export class Trimmer {
  private readonly tallies = new Map<Shard, EndedTally>();
  private readonly trimming = new Map<Shard, Promise<void>>();
  /** As Redis last said. Infinity where retention needs no report. */
  private readonly reportAbove = new Map<Shard, number>();
  private ended = 0;
  private cancelLull: (() => void) | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly metrics: WorkerMetrics | undefined,
    private readonly loop: ClaimLoop,
  ) {}

  /** Redis has just recorded `outcome`. */
  count({ claim, shardState, lastWrite }: ActiveRun, outcome: ClaimOutcome): void {
    if (outcome.type !== 'completed' && outcome.type !== 'failed') return;
    let tally = this.tallies.get(claim.shard);
    if (!tally) this.tallies.set(claim.shard, (tally = new EndedTally()));
    tally.add(claim, outcome, shardState.repliedAt, lastWrite !== undefined, this.reportAbove.get(claim.shard));
    this.ended++;
    if (tally.isDue) void this.trim(claim.shard);
    this.cancelLull ??= this.awaitLull();
  }

  /** Sends what it has counted. */
  async flush(): Promise<void> {
    this.cancelLull?.();
    this.cancelLull = undefined;
    await Promise.all(this.trimming.values());
    await inLanes([...this.tallies.keys()], (shard) => this.trim(shard));
  }

  private awaitLull(): () => void {
    const { ended } = this;
    return after(LULL, () => {
      if (this.ended === ended && this.loop.isQuiet) void this.flush();
      else this.cancelLull = this.awaitLull();
    });
  }

  private trim(shard: Shard): Promise<void> {
    const trimming = this.trimming.get(shard) ?? this.trimWhileDue(shard).finally(() => this.trimming.delete(shard));
    this.trimming.set(shard, trimming);
    return trimming;
  }

  private async trimWhileDue(shard: Shard): Promise<void> {
    let before: EndedTally | undefined;
    try {
      for (let isDue = true; isDue;) {
        const tally = this.tallies.get(shard) ?? new EndedTally();
        this.tallies.delete(shard);
        const { hasMore, reportAbove = Infinity, droppedFailed } = await tally.trim(this.engine, shard, before);
        before = tally;
        this.reportAbove.set(shard, reportAbove);
        if (droppedFailed > 0) this.metrics?.droppedFailed.inc({ queue: shard.queue }, droppedFailed);
        isDue = hasMore || this.tallies.get(shard)?.isDue === true;
      }
    } catch (err) {
      // The sweep makes up for it.
      if (!isUnanswered(err)) this.engine.logger.warn({ err, queue: shard.queue }, 'could not remove finished tasks');
    }
  }
}
