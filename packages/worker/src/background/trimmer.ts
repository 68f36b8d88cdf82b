import { after, isUnanswered } from '@drover/core';
import { isOurs, outcomeText, trimShard } from '@drover/engine';
import type { Ended, Engine, ClaimOutcome, Shard } from '@drover/engine';
import type { ClaimLoop } from '../claiming/claim-loop.js';
import type { WorkerMetrics } from '../telemetry/metrics.js';
import type { ActiveRun } from '../running/run.js';

/** Retention is applied after this many tasks or bytes, or once no task has ended for a moment. */
const DUE = { tasks: 500, bytes: 256 * 1024, lull: 50 };
/** What a task of unknown size is taken for, until Redis has weighed it. */
const GUESSED_BYTES = 16 * 1024;
/** Outcomes are worth writing ahead only if short, and at a pace at which the count will push their tasks out. */
const AHEAD = { result: 128, tasks: 50 };
/** Until Redis has said what is small. */
const ALWAYS_SMALL = 512;
/** A report is cut short past this, which keeps its call small. */
const MAX_REPORTED = 1000;

class Tally implements Ended {
  tasks = 0;
  bytes = 0;
  readonly report: Ended['report'] = { ids: [], sizes: [], outcomes: [], outcomeBytes: 0 };
  readonly rules: Ended['rules'] = {};

  get isDue(): boolean {
    return this.tasks >= DUE.tasks || this.bytes >= DUE.bytes || Boolean(this.rules.completed ?? this.rules.failed);
  }
}

/** Applies retention as this worker ends tasks, in batches, since the sweep is too seldom for large or quick ones. */
export class Trimmer {
  private readonly tallies = new Map<Shard, Tally>();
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
  count({ claim, shardState, options, lastWrite }: ActiveRun, outcome: ClaimOutcome): void {
    if (outcome.type !== 'completed' && outcome.type !== 'failed') return;
    let tally = this.tallies.get(claim.shard);
    if (!tally) this.tallies.set(claim.shard, (tally = new Tally()));
    const payload = outcome.type === 'failed' ? '' : outcome.result;
    const size = Buffer.byteLength(claim.data) + claim.options.length + (payload ? Buffer.byteLength(payload) : 0);
    const hasWritten = lastWrite !== undefined || claim.started > 1;
    const small = this.reportAbove.get(claim.shard) ?? ALWAYS_SMALL;
    if (outcome.type === 'completed' && small < Infinity && tally.tasks < MAX_REPORTED) {
      const { report } = tally;
      if (hasWritten || size > small) {
        report.ids.push(claim.jobId);
        report.sizes.push(hasWritten ? 0 : size);
      }
      if (outcome.result.length <= AHEAD.result && isOurs(claim)) {
        const text = outcomeText(claim, outcome, shardState.repliedAt);
        report.outcomes.push(claim.jobId, text);
        report.outcomeBytes += text.length;
      }
    }
    const rule = options.removal?.[outcome.type];
    if (rule) tally.rules[outcome.type] = rule;
    tally.tasks++;
    if (hasWritten && small < Infinity) tally.bytes += GUESSED_BYTES;
    if (size > small || small === Infinity) tally.bytes += size;
    this.ended++;
    if (tally.isDue) void this.trim(claim.shard);
    this.cancelLull ??= this.awaitLull();
  }

  /** Sends what it has counted. */
  async flush(): Promise<void> {
    this.cancelLull?.();
    this.cancelLull = undefined;
    await Promise.all(this.trimming.values());
    await Promise.all([...this.tallies.keys()].map((shard) => this.trim(shard)));
  }

  private awaitLull(): () => void {
    const { ended } = this;
    return after(DUE.lull, () => {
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
    let rules: Ended['rules'] = {};
    try {
      for (let isDue = true; isDue;) {
        const tally = this.tallies.get(shard) ?? new Tally();
        this.tallies.delete(shard);
        rules = { ...rules, ...tally.rules };
        const report = tally.tasks >= AHEAD.tasks ? tally.report : { ...tally.report, outcomes: [] };
        const {
          hasMore,
          reportAbove = Infinity,
          droppedFailed,
        } = await trimShard(this.engine, shard, { report, rules });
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
