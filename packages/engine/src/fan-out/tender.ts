import { decode, encode, hasCode, type ClosedFanOut, type ErrorRecord, type FanOutCounts } from '@drover/core';
import type { FanOutSettled, Meta, QueueRef } from '@drover/core';
import { sealErrorIn } from '../encryption/errors.js';
import { unlessDamaged } from '../encryption/text.js';
import type { Engine } from '../engine.js';
import type { TaskWriter } from '../enqueue/task-writer.js';
import { derivedPlace } from '../hand-offs/child-id.js';
import { sealCopy } from '../hand-offs/seal-copy.js';
import type { Shard } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import { findTask } from '../tasks/find-task.js';
import type { FanOutPlace } from './place.js';
import { carryHome, seekMissing, type Stray } from './strays.js';
import { runUnbroken, type RunScript } from './unbroken.js';

/** The JSON in a head's `onSettled`. */
export interface StoredHandler {
  name: string;
  queue: QueueRef;
  /** The fan-out's, as it is stored. */
  meta?: string;
}

/** What an `onSettled` task is made of. `json` is a `StoredHandler`. */
export interface Settled {
  id: string;
  json: string;
  state: FanOutSettled['state'];
  counts: FanOutCounts;
}

/** What lua/report.lua is told. */
interface News {
  lease?: number;
  total?: number;
  error?: ErrorRecord;
  cancel?: string;
  parentLives?: boolean;
  isTold?: boolean;
  handOff?: string;
  summaries?: unknown[];
}

/** What it answers. */
export interface Plan extends ClosedFanOut {
  orders: { isClosed?: boolean; cancels?: number; isRemoved?: boolean };
  behind: number[];
  parent?: string;
  onSettled?: Omit<Settled, 'id'>;
  state?: FanOutSettled['state'];
  isSettled?: boolean;
  posted?: boolean;
}

interface Step {
  shard: Shard;
  summary?: object;
  hasMore?: boolean;
  posted?: boolean;
  missing: string[];
  wereCancelled?: boolean;
  strays: Stray[];
}

/** The books that a round visits, and what each is to be told of the round before. */
type Round = Map<Shard, { carried?: string[]; repairsNow?: boolean }>;

const tend = script<Omit<Step, 'shard'>>('fan-out/tend');
const report = script<Plan>('fan-out/report');

/**
 * Goes between a fan-out's books and its head, which may be in different hash slots. All that is left to do stays in
 * Redis, so any number of processes may tend one fan-out, and any may stop at any point.
 */
export class FanOutTender {
  constructor(
    private readonly engine: Engine,
    private readonly writer: TaskWriter,
    private readonly onPosted: (shard: Shard) => void,
  ) {}

  /** Visits the books of `shards`, and then whichever need it, until none does or `goesOn` says to stop. */
  tend(place: FanOutPlace, shards: readonly Shard[], goesOn = () => true, news?: News): Promise<Plan> {
    return runUnbroken(this.engine, async (run) => {
      let plan = news && (await this.report(run, place, sealErrorIn(this.engine.cipher, news)));
      let round: Round = new Map(shards.map((shard) => [shard, {}]));
      do {
        const orders = plan?.orders ?? {};
        const steps = await Promise.all(
          [...round].map(([shard, told]) => this.step(run, place, shard, { orders, ...told })),
        );
        // A book that is being removed has no summary, and is not gone until it says so.
        const summaries = steps.flatMap(({ shard, summary, hasMore }) =>
          summary ? [[shard.index, summary]] : hasMore ? [] : [[shard.index]],
        );
        plan = await this.report(run, place, { summaries });
        round = await this.nextRound(run, place, plan, steps);
      } while (round.size > 0 && goesOn());
      return plan;
    });
  }

  /** Extends the writer's lease. */
  renew(place: FanOutPlace, lease: number): Promise<Plan> {
    return runUnbroken(this.engine, (run) => this.report(run, place, { lease }));
  }

  /** Its id follows from the fan-out's, so that enqueueing it twice adds one task. */
  async enqueueOnSettled({ id, json, state, counts }: Settled): Promise<void> {
    const { name, queue: ref, meta } = JSON.parse(json) as StoredHandler;
    const { total, completed, failed, cancelled, expired } = counts;
    // With a damaged `meta` of its own, the task fails and says why.
    const text = meta && unlessDamaged(() => this.engine.cipher.open(meta));
    const input = { id, state, meta: decode(text ?? '{}') as Meta, total, completed, failed, cancelled, expired };
    const queue = await this.engine.queues.resolve(ref);
    const derived = derivedPlace(queue.name, queue.shards.length, `settled ${id}`);
    const task = { id: derived.id, name, meta, data: encode(input satisfies FanOutSettled) };
    await this.writer.add(ref, await sealCopy(this.engine, task));
  }

  /** Tells the head, and does what it asks for that needs no book. */
  private async report(run: RunScript, place: FanOutPlace, news: News): Promise<Plan> {
    const { id, home } = place;
    const plan = await run(report, home, { id, ...news });
    if (plan.posted) this.onPosted(home);
    if (plan.parent) return this.report(run, place, { parentLives: await this.isUnfinished(plan.parent) });
    if (!plan.onSettled) return plan;
    const settled = { id, ...plan.onSettled };
    try {
      await this.enqueueOnSettled(settled);
    } catch (error) {
      if (!hasCode(error, 'NO_SECRET')) throw error;
      return this.report(run, place, { isTold: true, handOff: JSON.stringify({ type: 'settled', ...settled }) });
    }
    return this.report(run, place, { isTold: true });
  }

  private async step(run: RunScript, { id, family }: FanOutPlace, shard: Shard, told: object): Promise<Step> {
    const book = { id, family, suffix: shard.idSuffix, isSharded: shard.count > 1 };
    const step = await run(tend, shard, { ...book, ...told });
    if (step.posted) this.onPosted(shard);
    return { ...step, shard };
  }

  private async nextRound(run: RunScript, place: FanOutPlace, plan: Plan, steps: Step[]): Promise<Round> {
    const round: Round = new Map();
    const visit = (shard: Shard, told = {}) => round.set(shard, { ...round.get(shard), ...told });
    const isCancelling = Boolean(plan.orders.cancels) && !plan.isSettled;
    for (const shard of place.queue.shards) if (plan.behind.includes(shard.index)) visit(shard);

    for (const { shard, summary, hasMore, missing, wereCancelled = false, strays } of steps) {
      if (hasMore || (summary && plan.orders.isRemoved)) visit(shard);
      if (strays.length > 0) {
        for (const home of await carryHome(run, place, strays)) visit(home);
        visit(shard, { carried: strays.flatMap(([id, note]) => [id, note]) });
      }
      if (missing.length === 0) continue;
      const request = { ids: missing, cancels: wereCancelled || isCancelling };
      const withNews = await seekMissing(run, place, shard, request, this.onPosted);
      for (const other of withNews) visit(other);
      if (withNews.length > 0) visit(shard, { repairsNow: true });
    }
    return round;
  }

  private async isUnfinished(id: string): Promise<boolean> {
    const address = await findTask(this.engine, id);
    if (!address) return false;
    const [exists, finishedOn] = await this.engine.connection.send((client) =>
      client.hmget(address.shard.base + address.jobId, 'timestamp', 'finishedOn'),
    );
    return Boolean(exists) && !finishedOn;
  }
}
