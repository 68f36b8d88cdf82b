import { after, isUnanswered } from '@drover/core';
import { bytesIn, isOurs, outcomeText, SMALL_PAYLOAD, trimShard } from '@drover/engine';
import type { Ended, Engine, Outcome, Shard } from '@drover/engine';
import type { WorkerMetrics } from './metrics.js';
import type { Run } from './run.js';

/** Retention is applied after this many tasks or bytes, or once no task has ended for a moment. */
const DUE = { tasks: 200, bytes: 256 * 1024, lull: 50 };
/** What a task of unknown size is taken for, until Redis has weighed it. */
const GUESSED_BYTES = 16 * 1024;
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
  private readonly wantingReports = new Set<Shard>();
  private ended = 0;
  private cancelLull: (() => void) | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly metrics: WorkerMetrics | undefined,
  ) {}

  /** Redis has just recorded `outcome`. */
  count({ claim, feed, options, lastWrite }: Run, outcome: Outcome): void {
    if (outcome.type !== 'completed' && outcome.type !== 'failed') return;
    let tally = this.tallies.get(claim.shard);
    if (!tally) this.tallies.set(claim.shard, (tally = new Tally()));
    const size = bytesIn(claim.data) + claim.options.length + bytesIn(outcome.type === 'failed' ? '' : outcome.result);
    const hasWritten = lastWrite !== undefined || claim.started > 1;
    const { report } = tally;
    if (outcome.type === 'completed' && (hasWritten || size > SMALL_PAYLOAD) && report.ids.length < MAX_REPORTED) {
      report.ids.push(claim.jobId);
      report.sizes.push(hasWritten ? 0 : size);
    }
    const isWanted = this.wantingReports.has(claim.shard) && tally.tasks < MAX_REPORTED;
    if (isWanted && outcome.type === 'completed' && outcome.result.length <= SMALL_PAYLOAD / 4 && isOurs(claim)) {
      const text = outcomeText(claim, outcome, feed.repliedAt);
      report.outcomes.push(claim.jobId, text);
      report.outcomeBytes += text.length;
    }
    const rule = options.removal?.[outcome.type];
    if (rule) tally.rules[outcome.type] = rule;
    tally.tasks++;
    tally.bytes += size + (hasWritten ? GUESSED_BYTES : 0);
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
      if (this.ended === ended) void this.flush();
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
        // Outcomes are worth writing ahead only at a pace at which the count will push their tasks out.
        const report = tally.tasks >= DUE.tasks / 4 ? tally.report : { ...tally.report, outcomes: [] };
        const { hasMore, wantsReports, droppedFailed } = await trimShard(this.engine, shard, { report, rules });
        if (wantsReports) this.wantingReports.add(shard);
        else this.wantingReports.delete(shard);
        if (droppedFailed > 0) this.metrics?.droppedFailed.inc({ queue: shard.queue }, droppedFailed);
        isDue = hasMore || this.tallies.get(shard)?.isDue === true;
      }
    } catch (err) {
      // The sweep makes up for it.
      if (!isUnanswered(err)) this.engine.logger.warn({ err, queue: shard.queue }, 'could not remove finished tasks');
    }
  }
}
