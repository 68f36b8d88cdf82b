import { performance } from 'node:perf_hooks';
import { settlesWithin, type DroverError, type Logger } from '@drover/core';
import type { RelayLink, RelayPort, RowOutcome } from '@drover/producer';
import { PassedOver } from './passed-over.js';
import { BATCH_LIMITS, type Rows, type Settlement, type WaitingRow } from './rows.js';

export interface SenderParts {
  rows: Rows;
  port: RelayPort;
  link: RelayLink;
  logger: Logger;
  stopping: AbortSignal;
  onSent: (count: number) => void;
}

/** `busy`: another relay has the lock. `again`: the plan is out of date. An error: why all rows have to wait. */
type Setback = 'busy' | 'again' | DroverError;

interface Verdict extends Settlement {
  /** Of the rows that were sent. */
  ids: string[];
  setback?: Setback;
}

/**
 * Finding the head means passing every deleted row that is not vacuumed yet. So a backlog is planned in ever longer
 * stretches, and not batch by batch.
 */
const PLAN = { first: BATCH_LIMITS.rows, growth: 10, longest: 250_000 };
/** Redis stands idle from one transaction's last batch to the next one's first. */
const BATCHES_PER_TRANSACTION = 10;
/** While a send lasts, how often the relay looks at Redis's state and shows Postgres that it lives. */
const CHECK_SEND = 250;
const TIDY_EVERY = 30_000;

/** Moves rows to Redis, over one connection to Postgres. */
export class Sender {
  hasSent = false;
  passedOver = new PassedOver();
  private forgetting: Promise<void> = Promise.resolve();
  private tidyAt = 0;

  constructor(private readonly parts: SenderParts) {}

  /** Sends every row that had committed when it was called and that it does not pass over, or says why not. */
  async drain(): Promise<Setback | undefined> {
    if (this.passedOver.rest === 0) this.passedOver = new PassedOver();
    if (this.passedOver.isFull) return this.passedOver.reason;
    for (let limit = PLAN.first; ; limit = Math.min(limit * PLAN.growth, PLAN.longest)) {
      const batches = await this.parts.rows.plan(limit, this.passedOver);
      const isAll = batches.reduce((count, { length }) => count + length, 0) < limit;
      while (batches.length > 0) {
        const setback = await this.sendUnderLock(batches.splice(0, BATCHES_PER_TRANSACTION));
        if (setback) return setback;
      }
      if (isAll) return undefined;
    }
  }

  /** Now and then, forgets the ids that a relay left in Redis when it died after its delete. */
  async tidy(): Promise<void> {
    const { rows, port } = this.parts;
    if (performance.now() < this.tidyAt) return;
    this.tidyAt = performance.now() + TIDY_EVERY;
    const remembered = await port.remembered();
    if (remembered.length > 0) await port.forget(await rows.missing(remembered));
  }

  /** Resolves once Redis has been told of the last delete. */
  finish(): Promise<void> {
    return this.forgetting;
  }

  /** One transaction. While Redis writes a batch, Postgres deletes the one before it and reads the one after. */
  private async sendUnderLock(batches: string[][]): Promise<Setback | undefined> {
    const { rows, stopping } = this.parts;
    if (!(await rows.lock())) return 'busy';
    const verdicts: Verdict[] = [];
    let last: Verdict | undefined;
    let next = await this.read(batches.shift());
    while (next && !last?.setback) {
      const waiting = this.passedOver.sift(next.waiting);
      // With no row left, another relay has been here since the plan.
      const isOutOfDate = next.waiting.length === 0;
      const sending = next.round.send(waiting);
      if (last) await rows.settle(last);
      next = await this.read(batches.shift());
      const outcomes = await this.keepLockDuring(sending);
      if (!outcomes) return this.letGo(verdicts, sending);
      last = toVerdict(waiting, outcomes, this.passedOver);
      if (isOutOfDate || stopping.aborted) last.setback ??= 'again';
      if (this.passedOver.isFull) last.setback ??= this.passedOver.reason;
      verdicts.push(last);
    }
    await rows.commit(last);
    await this.afterCommit(verdicts);
    return last?.setback;
  }

  private async read(batch: string[] | undefined) {
    // The round must begin before the read.
    return batch && { round: this.parts.port.begin(), waiting: await this.parts.rows.read(batch) };
  }

  /** Resolves with nothing if Redis goes away. */
  private async keepLockDuring(sending: Promise<RowOutcome[]>): Promise<RowOutcome[] | undefined> {
    const { rows, link } = this.parts;
    while (!(await settlesWithin(sending, CHECK_SEND))) {
      if (link.isDown()) return undefined;
      await rows.keepLock();
    }
    return sending;
  }

  /**
   * So that a relay which still has Redis can take over. The fence makes the unfinished send harmless. Its rows stay
   * whatever comes of it: without the transaction, the table may be made again and their numbers given to others.
   */
  private async letGo(settled: Verdict[], sending: Promise<RowOutcome[]>): Promise<Setback> {
    await this.parts.rows.commit();
    await this.afterCommit(settled);
    await sending;
    return 'again';
  }

  private async afterCommit(verdicts: Verdict[]): Promise<void> {
    const { port, logger, onSent } = this.parts;
    const ids = verdicts.flatMap((verdict) => verdict.ids);
    const refused = verdicts.flatMap((verdict) => verdict.refused);
    this.hasSent ||= ids.length > 0;
    onSent(ids.length);
    if (refused[0]) logger.error({ rows: refused.length, reason: refused[0].reason }, 'set aside rows of the outbox');
    // It overlaps the next transaction.
    await this.forgetting;
    this.forgetting = port.forget(ids).catch(() => void (this.tidyAt = 0));
  }
}

function toVerdict(waiting: WaitingRow[], outcomes: RowOutcome[], passedOver: PassedOver): Verdict {
  const verdict: Verdict = { sent: [], ids: [], refused: [] };
  outcomes.forEach((outcome, index) => {
    const row = waiting[index] as WaitingRow;
    const { seq } = row;
    if (outcome.status === 'sent') {
      verdict.sent.push(seq);
      verdict.ids.push(outcome.id);
    } else if (outcome.status === 'refused') {
      verdict.refused.push({ seq, reason: outcome.error.message });
    } else if (outcome.status === 'later' && outcome.holdsUp !== 'all') {
      passedOver.add(row, outcome);
    } else {
      verdict.setback ??= outcome.status === 'later' ? outcome.error : 'again';
    }
  });
  return verdict;
}
