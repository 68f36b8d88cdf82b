import { hasCode, messageOf, type Journal, type Middleware, type RunContext } from '@drover/core';
import { deliverMessage, findTask, type Engine, type HandOffRelay, type Shard } from '@drover/engine';
import { readTime } from '@drover/engine/admin';
import { ageWindows, expireEarly, releaseEarly } from '@drover/engine/skipping';
import type { HoldInForce } from './holds-in-force.js';
import { ScheduleBook } from './schedule-book.js';
import type { Survey } from './survey.js';

/** Things due this close together are released together: real time would not keep them apart either. */
const WINDOW = 100;

interface Timer {
  shard: Shard;
  jobId: string;
  isServed: boolean;
  /** Redis's time for it, which tells a new timer of a task from the one already seen. */
  stored: number;
  dueAt: number;
}

/**
 * Brings forward what waits on a real Redis, whose clock cannot be set, in the order in which it is due. The test's clock
 * is Redis's plus a lead, and every `dueAt` is on it. A time in Redis counts from the lead under which it is first seen.
 */
export class TimeSkipper {
  readonly schedules: ScheduleBook;
  private lead = 0;
  /** When each suspended run is due. */
  private readonly sleepers = new Map<string, number>();
  private delayed = new Map<string, Timer>();
  private expiring = new Map<string, Timer>();
  /** By name. */
  private holds = new Map<string, HoldInForce & { dueAt: number }>();
  private mayScan = true;

  constructor(
    private readonly engine: Engine,
    private readonly handOffs: HandOffRelay,
  ) {
    this.schedules = new ScheduleBook(engine);
  }

  /** Puts workflows on the test's clock. */
  readonly middleware: Middleware = (ctx, next) => {
    const { journal } = (ctx as RunContext).port;
    const real = { ...journal };
    this.sleepers.delete(ctx.id);
    const shifted: Partial<Journal> = {
      now: () => real.now() + this.lead,
      sleep: (until, signal) => real.sleep(until - this.lead, signal),
      suspend: (until, cancelling) => {
        if (until === undefined) this.sleepers.delete(ctx.id);
        else this.sleepers.set(ctx.id, until);
        return real.suspend(until === undefined ? undefined : until - this.lead, cancelling);
      },
    };
    Object.assign(journal, shifted);
    return next();
  };

  get hasSkipped(): boolean {
    return this.lead > 0;
  }

  /** The test's clock. */
  async now(): Promise<number> {
    return (await readTime(this.engine)) + this.lead;
  }

  /** Learns what waits for a time. */
  async note(survey: Survey): Promise<void> {
    this.delayed = this.toTimers(survey, 'delayed');
    this.expiring = this.toTimers(survey, 'expiring');
    this.holds = this.toHolds(survey);
    const withSchedules = survey.shards.flatMap(({ shard, hasSchedules }) => (hasSchedules ? shard : []));
    await this.schedules.read(withSchedules, this.lead);
  }

  /**
   * Goes to what is due next, and returns whether anything was by `limit`. Call it only while no task is running.
   * Without a limit, schedules are left out, since they would never let it end.
   */
  async skip(survey: Survey, limit: number): Promise<boolean> {
    await this.note(survey);
    const firesSchedules = limit < Infinity;
    if (firesSchedules && (await this.schedules.fireThoseInLine())) return true;

    const wakeUps = this.wakeUps(limit);
    const expiries = inOrder([...this.expiring.values()]);
    const nextWakeUp = wakeUps[0]?.dueAt ?? Infinity;
    const nextExpiry = expiries[0]?.dueAt ?? Infinity;
    const nextSlot = firesSchedules ? this.schedules.nextDueAt : Infinity;

    const goTo = (moment: number) => this.goTo(moment, survey, firesSchedules);
    // An expiry alone is no reason to skip time.
    if (Math.min(nextWakeUp, limit) === Infinity || Math.min(nextWakeUp, nextSlot, nextExpiry) > limit) {
      if (limit < Infinity) await goTo(limit);
      await this.schedules.store();
      return false;
    }
    if (nextSlot <= Math.min(nextWakeUp, nextExpiry)) {
      await goTo(nextSlot);
      await this.schedules.fire(nextSlot);
    } else if (nextWakeUp <= nextExpiry) {
      const due = together(wakeUps, Math.min(limit, nextSlot, nextExpiry));
      await goTo(due.at(-1)?.dueAt ?? nextWakeUp);
      for (const { release } of due) await release();
    } else {
      const due = together(expiries, Math.min(limit, nextSlot, nextWakeUp - 1));
      await goTo(due.at(-1)?.dueAt ?? nextExpiry);
      for (const { shard, jobId } of due) await expireEarly(this.engine, this.handOffs, shard, [jobId]);
    }
    return true;
  }

  private wakeUps(limit: number): { dueAt: number; release: () => Promise<void> }[] {
    // A task that nobody would run falls due as time passes, but is no reason to skip any.
    const delayed = [...this.delayed.values()].filter(({ isServed }) => isServed || limit < Infinity);
    // A hold that stops nothing is no reason to skip time.
    const holds = [...this.holds.values()].filter(({ waiting }) => waiting > 0);
    return inOrder([
      ...[...this.sleepers].map(([id, dueAt]) => ({ dueAt, release: () => this.wake(id) })),
      ...delayed.map(({ dueAt, shard, jobId }) => ({
        dueAt,
        release: () => releaseEarly(this.engine, shard, [jobId]),
      })),
      ...holds.map(({ dueAt }) => ({ dueAt, release: async () => {} })),
    ]);
  }

  private async goTo(moment: number, survey: Survey, firesSchedules: boolean): Promise<void> {
    const behind = moment - (await this.now());
    if (behind > 0) {
      this.lead += behind;
      this.schedules.passOver(moment, firesSchedules ? 'paused' : 'all');
      await this.ageWindows(survey, behind);
    }
    for (const hold of this.holds.values()) if (hold.dueAt <= moment) await hold.end();
  }

  private async ageWindows({ shards: outlooks, sharedLimits }: Survey, by: number): Promise<void> {
    if (!this.mayScan) return;
    const shards = outlooks.map(({ shard }) => shard);
    await ageWindows(this.engine, shards, sharedLimits, by).catch((error: unknown) => {
      if (!hasCode(error, 'REDIS_ERROR') || !/NOPERM/.test(messageOf(error))) throw error;
      this.mayScan = false;
      this.engine.logger.warn({}, 'this Redis user may not SCAN, so unique.for and rate limits stay on real time');
    });
  }

  private toTimers({ shards }: Survey, kind: 'delayed' | 'expiring'): Map<string, Timer> {
    const timers = new Map<string, Timer>();
    for (const { shard, isServed, [kind]: found } of shards) {
      for (const [jobId, at] of found) {
        const [name, stored] = [shard.own + jobId, Number(at)];
        const known = this[kind].get(name);
        const dueAt = known?.stored === stored ? known.dueAt : stored + this.lead;
        timers.set(name, { shard, jobId, isServed, stored, dueAt });
      }
    }
    return timers;
  }

  private toHolds({ holds }: Survey): typeof this.holds {
    const found: typeof this.holds = new Map();
    for (const hold of holds) {
      const known = this.holds.get(hold.name);
      const dueAt = known?.until === hold.until ? known.dueAt : hold.until + this.lead;
      // A shared limit comes up once for each queue.
      found.set(hold.name, { ...hold, dueAt, waiting: hold.waiting + (found.get(hold.name)?.waiting ?? 0) });
    }
    return found;
  }

  private async wake(id: string): Promise<void> {
    this.sleepers.delete(id);
    const address = await findTask(this.engine, id);
    if (address) await deliverMessage(this.engine, address, { type: 'wake' });
  }
}

function inOrder<Item extends { dueAt: number }>(items: Item[]): Item[] {
  return items.sort((a, b) => a.dueAt - b.dueAt);
}

/** The first of `items`, and those that follow it closely and no later than `end`. */
function together<Item extends { dueAt: number }>(items: Item[], end: number): Item[] {
  const last = Math.min(end, (items[0]?.dueAt ?? 0) + WINDOW);
  return items.filter(({ dueAt }, index) => index === 0 || dueAt <= last);
}
