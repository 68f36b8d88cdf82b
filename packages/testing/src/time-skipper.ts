import type { Admin, QueueReport } from '@drover/admin';
import { hasCode, type Journal, type Middleware, type RunContext } from '@drover/core';
import { deliverMessage, findTask, type Engine } from '@drover/engine';
import { findHolds, type HoldInForce } from './holds-in-force.js';

/** Things due this close together are released together: real time would not keep them apart either. */
const WINDOW = 100;

/** Brings forward what waits on a real Redis, whose clock cannot be set, in the order in which it is due. */
export class TimeSkipper {
  /** How far the skipping has put the test's clock ahead of Redis's. */
  private lead = 0;
  /** When each suspended run is due, on the test's clock. */
  private readonly sleepers = new Map<string, number>();
  /** The same for delayed tasks. `stored` tells a new delay of a task from the one already seen. */
  private delayed = new Map<string, { stored: number; dueAt: number }>();
  /** The same for holds, by name. */
  private holds = new Map<string, HoldInForce & { dueAt: number }>();

  constructor(
    private readonly engine: Engine,
    private readonly admin: Admin,
  ) {}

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

  /** The test's clock. */
  async now(): Promise<number> {
    return (await this.admin.time()).getTime() + this.lead;
  }

  /** Releases what is due next in `queues`, if anything is by `limit`. Call it only while no task is running. */
  async skip(queues: readonly QueueReport[], limit: number): Promise<boolean> {
    await Promise.all([this.findDelayed(queues), this.findHolds(queues)]);
    const holds = [...this.holds.values()];
    const due = [
      ...[...this.sleepers].map(([id, dueAt]) => ({ dueAt, release: () => this.wake(id) })),
      ...[...this.delayed].map(([id, { dueAt }]) => ({ dueAt, release: () => this.runNow(id) })),
      // A hold that stops nothing is no reason to skip time.
      ...holds.filter(({ waiting }) => waiting > 0).map(({ dueAt }) => ({ dueAt, release: async () => {} })),
    ].sort((a, b) => a.dueAt - b.dueAt);
    const end = Math.min(limit, (due[0]?.dueAt ?? 0) + WINDOW);
    const released = due.filter(({ dueAt }) => dueAt <= end);
    const moment = released.at(-1)?.dueAt ?? limit;
    if (moment < Infinity) {
      const behind = moment - (await this.now());
      this.lead += Math.max(0, behind);
      for (const hold of holds) if (hold.dueAt <= moment) await hold.end();
    }
    for (const { release } of released) await release();
    return released.length > 0;
  }

  private async findHolds(queues: readonly QueueReport[]): Promise<void> {
    const reports = await Promise.all(queues.map((queue) => findHolds(this.admin, queue)));
    const found: typeof this.holds = new Map();
    for (const hold of reports.flatMap(({ holds }) => holds)) {
      const known = this.holds.get(hold.name);
      const dueAt = known?.until === hold.until ? known.dueAt : hold.until + this.lead;
      // A shared limit comes up once for each queue.
      found.set(hold.name, { ...hold, dueAt, waiting: hold.waiting + (found.get(hold.name)?.waiting ?? 0) });
    }
    this.holds = found;
  }

  private async findDelayed(queues: readonly QueueReport[]): Promise<void> {
    const found: typeof this.delayed = new Map();
    for (const { name: queue } of queues) {
      let cursor: string | undefined;
      do {
        const page = await this.admin.tasks.list({ queue, state: ['scheduled', 'retrying'], cursor, limit: 1000 });
        for (const { id, nextRunAt } of page.items) {
          const stored = nextRunAt?.getTime() ?? 0;
          const known = this.delayed.get(id);
          found.set(id, known?.stored === stored ? known : { stored, dueAt: stored + this.lead });
        }
        cursor = page.cursor;
      } while (cursor);
    }
    this.delayed = found;
  }

  private async runNow(id: string): Promise<void> {
    await this.admin.tasks.runNow(id).catch((error: unknown) => {
      // It has come due by itself.
      if (!hasCode(error, 'CONFLICT', 'NOT_FOUND')) throw error;
    });
  }

  private async wake(id: string): Promise<void> {
    this.sleepers.delete(id);
    const address = await findTask(this.engine, id);
    if (address) await deliverMessage(this.engine, address, { type: 'wake' });
  }
}
