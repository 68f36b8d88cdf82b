import { Routine } from '@drover/core';
import type { Engine, Shard } from '@drover/engine';
import { advanceSchedules, hasSchedules, type SchedulePass } from '@drover/engine/schedules';

/** A notice wakes the leader for a new schedule. These looks are for a notice that was lost. */
const LOOK_WITH_SCHEDULES = 5000;
const LOOK_WITHOUT = 15_000;
/** Slots that fall within this of each other share a pass. */
const SHORTEST_REST = 4;
const REST_AFTER_FAILURE = 1000;

/** Turns one shard's due slots into tasks, and sleeps until the next. Each shard has its own, so none waits for another. */
export class ShardTicker {
  overdue = 0;
  readonly routine: Routine;
  private isInUse = true;

  constructor(
    private readonly engine: Engine,
    readonly shard: Shard,
    private readonly onPass: (pass: SchedulePass) => void,
  ) {
    this.routine = new Routine({
      purpose: `run the schedules of queue "${shard.queue}"`,
      logger: engine.logger,
      every: REST_AFTER_FAILURE,
      timer: engine.errands.after,
      runOnce: () => this.runOnce(),
    });
  }

  /** Returns how long to rest. */
  private async runOnce(): Promise<number> {
    if (!this.isInUse && !(await hasSchedules(this.engine, this.shard))) return LOOK_WITHOUT;
    const pass = await advanceSchedules(this.engine, this.shard, (count) => (this.overdue = count));
    const { now, nextDueAt } = pass;
    this.isInUse = nextDueAt !== undefined;
    if ((nextDueAt ?? Infinity) > now) this.overdue = 0;
    this.onPass(pass);
    for (const [schedule, reason] of pass.damaged) {
      const fields = { schedule, queue: this.shard.queue, reason };
      this.engine.logger.error(fields, 'a schedule is damaged and cannot run; register it again or remove it');
    }
    if (nextDueAt === undefined) return LOOK_WITHOUT;
    return pass.isFull ? 0 : Math.min(LOOK_WITH_SCHEDULES, Math.max(SHORTEST_REST, nextDueAt - now));
  }
}
