import { performance } from 'node:perf_hooks';
import { settlesWithin, type Logger } from '@drover/core';
import type { RelayLink, RelayPort, RowOutcome } from '@drover/producer';
import { BATCH_LIMITS, type Refusal, type Rows, type WaitingRow } from './rows.js';

export interface SenderParts {
  rows: Rows;
  port: RelayPort;
  link: RelayLink;
  logger: Logger;
  stopping: AbortSignal;
  onSent: (count: number) => void;
}

/** `busy`: another relay has the lock. `again`: another relay has been at these rows. */
type Setback = 'busy' | 'again';

/**
 * Finding the head means passing every deleted row that is not vacuumed yet. So a backlog is planned in ever longer
 * stretches, and not batch by batch.
 */
const PLAN = { first: BATCH_LIMITS.rows, growth: 8, longest: 250_000 };
/** While a send lasts, how often the relay looks at Redis's state and shows Postgres that it lives. */
const CHECK_SEND = 250;
const TIDY_EVERY = 30_000;

/** Moves rows to Redis, over one connection to Postgres. */
export class Sender {
  private forgetting: Promise<void> = Promise.resolve();
  private tidyAt = 0;

  constructor(private readonly parts: SenderParts) {}

  /** Sends every row that had committed when it was called. It throws if one has to wait. */
  async drain(): Promise<Setback | undefined> {
    const { rows, stopping } = this.parts;
    for (let limit = PLAN.first; !stopping.aborted; limit = Math.min(limit * PLAN.growth, PLAN.longest)) {
      const batches = await rows.plan(limit);
      for (const batch of batches) {
        const setback = stopping.aborted ? 'again' : await this.sendBatch(batch);
        if (setback) return setback;
      }
      if (batches.reduce((count, { length }) => count + length, 0) < limit) break;
    }
    return undefined;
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

  private async sendBatch(batch: string[]): Promise<Setback | undefined> {
    const { rows, port } = this.parts;
    if (!(await rows.lock())) return 'busy';
    const round = port.begin();
    const waiting = await rows.read(batch);
    if (waiting.length === 0) return rows.unlock().then(() => 'again');
    const outcomes = await this.keepLockDuring(round.send(waiting));
    await this.settle(waiting, outcomes);
    for (const outcome of outcomes) if (outcome.status === 'later') throw outcome.error;
    return outcomes.some(({ status }) => status === 'stale') ? 'again' : undefined;
  }

  /** If Redis goes away it lets go: a relay that still has Redis can take over, and the fence makes this send harmless. */
  private async keepLockDuring(sending: Promise<RowOutcome[]>): Promise<RowOutcome[]> {
    const { rows, link } = this.parts;
    while (!(await settlesWithin(sending, CHECK_SEND))) {
      if (link.isDown()) return rows.unlock().then(() => sending);
      await rows.keepLock();
    }
    return sending;
  }

  private async settle(waiting: WaitingRow[], outcomes: RowOutcome[]): Promise<void> {
    const { rows, port, logger, onSent } = this.parts;
    const sent = { seqs: [] as string[], ids: [] as string[] };
    const refused: Refusal[] = [];
    waiting.forEach(({ seq }, index) => {
      const outcome = outcomes[index];
      if (outcome?.status === 'refused') refused.push({ seq, reason: outcome.error.message });
      if (outcome?.status !== 'sent') return;
      sent.seqs.push(seq);
      sent.ids.push(outcome.id);
    });
    await rows.settle(sent.seqs, refused);
    onSent(sent.ids.length);
    if (refused[0]) logger.error({ rows: refused.length, reason: refused[0].reason }, 'set aside rows of the outbox');
    // It overlaps the next batch's read.
    await this.forgetting;
    this.forgetting = port.forget(sent.ids).catch(() => void (this.tidyAt = 0));
  }
}
