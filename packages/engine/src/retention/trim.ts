import type { Claim } from '../claim/claim.js';
import type { ClaimOutcome } from '../claim/exchange.js';
import type { Engine } from '../engine.js';
import { SHARED } from '../layout/constants.js';
import { isOurs, type Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import type { RemovalRule } from '../stock/job-options.js';

/** Retention is due after this many tasks or bytes. */
const DUE = { tasks: 500, bytes: 256 * 1024 };
/** What a task of unknown size is taken for, until Redis has weighed it. */
const GUESSED_BYTES = 16 * 1024;
/**
 * An outcome outlives its task for a while. Sending it along spares Redis reading it from the task, which pays if the
 * result is short and enough tasks have ended that retention will soon remove these too.
 */
const SEND_OUTCOMES = { maxResult: 128, minTasks: 50 };
/** A report is cut short past this, which keeps its call small. */
const MAX_REPORTED = 1000;

interface TrimReply {
  hasMore: boolean;
  /** If the shard's retention has a use for a report: the size up to which a payload is small. */
  reportAbove?: number;
  droppedFailed: number;
}

const trim = script<TrimReply>('retention/trim');

/** What a worker has ended on a shard since it last said. It spares retention/lua/trim.lua reading each task. */
export class EndedTally {
  private tasks = 0;
  private bytes = 0;
  private readonly report = {
    /** Completed tasks that are not small, and their sizes. A size of 0 leaves it to Redis to weigh. */
    ids: [] as string[],
    sizes: [] as number[],
    /** `id, text, …` of small ones, as results/lua/outcomes.lua stores them, and the length of the texts. */
    outcomes: [] as string[],
    outcomeBytes: 0,
  };
  private rules: { completed?: RemovalRule; failed?: RemovalRule } = {};

  get isDue(): boolean {
    return this.tasks >= DUE.tasks || this.bytes >= DUE.bytes || Boolean(this.rules.completed ?? this.rules.failed);
  }

  /** `small` is the last reply's `reportAbove`, or Infinity. `hasWritten` says that this run stored more than its result. */
  add(
    claim: Claim,
    outcome: ClaimOutcome & { type: 'completed' | 'failed' },
    at: number,
    hasWritten: boolean,
    small = SHARED.ALWAYS_SMALL,
  ): void {
    const result = outcome.type === 'completed' ? outcome.result : '';
    const size = Buffer.byteLength(claim.data) + claim.optionsText.length + (result ? Buffer.byteLength(result) : 0);
    const isSizeKnown = !hasWritten && claim.started <= 1;
    if (outcome.type === 'completed' && small < Infinity && this.tasks < MAX_REPORTED) {
      const { report } = this;
      if (!isSizeKnown || size > small) {
        report.ids.push(claim.jobId);
        report.sizes.push(isSizeKnown ? size : 0);
      }
      if (result.length <= SEND_OUTCOMES.maxResult && isOurs(claim)) {
        const text = `${at} ${claim.enqueuedAt} ${outcome.attempts} ${claim.name}\n${result}`;
        report.outcomes.push(claim.jobId, text);
        report.outcomeBytes += text.length;
      }
    }
    const rule = claim.options.removal?.[outcome.type];
    if (rule) this.rules[outcome.type] = rule;
    this.tasks++;
    if (!isSizeKnown && small < Infinity) this.bytes += GUESSED_BYTES;
    if (size > small || small === Infinity) this.bytes += size;
  }

  /** One bounded step of retention. It keeps to the rules of the step `before`, which may have left work undone. */
  trim(engine: Engine, shard: Shard, before?: EndedTally): Promise<TrimReply> {
    this.rules = { ...before?.rules, ...this.rules };
    const report = this.tasks >= SEND_OUTCOMES.minTasks ? this.report : { ...this.report, outcomes: [] };
    return engine.run(trim, shard, { report, rules: this.rules });
  }
}
