import { performance } from 'node:perf_hooks';
import { DAY, Routine, settlesWithin } from '@drover/core';
import { OTHER_TASKS, TICK, type Applied, type Engine, type StoredQueue } from '@drover/engine';
import { addAt, countRun, countWait, OUTCOME_PLACES, StatsRecorder, type Counts } from '@drover/engine/stats';
import { noteBacklog, noteNodeStart, takeBacklogTurn } from '@drover/engine/stats';
import type { ServedQueues } from '../claiming/served-queues.js';
import type { ShardState } from '../claiming/shard-state.js';
import type { ActiveRun } from '../running/active-run.js';

/** How often some node looks at the backlogs of the queues that it does not serve. */
const BACKLOG_PERIOD = 3.5 * TICK;
/** A write costs as much as several tasks, so a node that is spread over more queues than this takes them in turn. */
const MOST_QUEUES_PER_BEAT = 100;

const PLACES: Partial<Record<Applied, number>> = {
  completed: OUTCOME_PLACES.completed,
  failed: OUTCOME_PLACES.failed,
  retry: OUTCOME_PLACES.retried,
};

/** Counts runs for `admin.stats`. Each heartbeat wakes it, so that its calls share the beat's command but cannot hold it up. */
export class StatsWriter extends Routine {
  private readonly recorders = new Map<string, StatsRecorder>();
  private readonly startedAt = performance.now();
  /** A node that was turned away has no start to note. */
  private owesStart = false;
  /** The queues to look at with the next beat. Doing it as soon as they are known would take a command of its own. */
  private unserved: StoredQueue['location'][] = [];

  constructor(
    private readonly engine: Engine,
    private readonly name: string,
    private readonly served: ServedQueues,
  ) {
    super({ purpose: 'write history', logger: engine.logger, every: DAY, runOnce: () => this.runOnce() });
  }

  /** Redis has just answered `applied` for the run. `waited` and `ran` are left out if they were not measured. */
  count(run: ActiveRun, applied: Applied, waited?: number, ran?: number): void {
    const place = PLACES[applied];
    if (applied === 'lost' || (place === undefined && waited === undefined)) return;
    const { shardState } = run;
    const counts = this.countsOf(shardState, run.handler ? run.claim.name : OTHER_TASKS, shardState.repliedAt);
    if (!counts) return;
    if (waited !== undefined) countWait(counts, waited);
    if (place === undefined) return;
    addAt(counts, place, 1);
    if (ran !== undefined) countRun(counts, ran);
  }

  /** Before the first claim: after an outage, the tasks that are waiting are the only record of its backlog. */
  async noteFirstBacklogs(): Promise<void> {
    const locations = this.queueNames().flatMap((queue) => this.engine.queues.lastSeen(queue)?.location ?? []);
    await settlesWithin(Promise.allSettled(locations.map((queue) => noteBacklog(this.engine, queue))), TICK / 2);
  }

  override start(): this {
    this.owesStart = true;
    return super.start();
  }

  /** Writes what is left. */
  override async stop(): Promise<void> {
    await super.stop();
    // The first may only wait for a write that was on its way.
    const writes = [...this.recorders.values()].map((recorder) => recorder.write().finally(() => recorder.write()));
    await Promise.allSettled([...writes, this.noteStart()]);
  }

  async runOnce(): Promise<void> {
    if (!this.engine.connection.isReady) return;
    const written = Promise.all([...this.writeInTurn(), this.noteStart(), this.noteBacklogs()]);
    // A shard that is down must not hold up the others' history.
    if (await settlesWithin(written, TICK / 2)) await written;
  }

  private writeInTurn(): Promise<void>[] {
    const next = [...this.recorders].filter(([, { hasUnwritten }]) => hasUnwritten).slice(0, MOST_QUEUES_PER_BEAT);
    return next.map(([queue, recorder]) => {
      // To the back of the line.
      this.recorders.delete(queue);
      this.recorders.set(queue, recorder);
      return recorder.write();
    });
  }

  private countsOf({ shard: { queue } }: ShardState, task: string, time: number): Counts | undefined {
    let recorder = this.recorders.get(queue);
    if (!recorder) {
      const home = this.engine.queues.lastSeen(queue)?.shards[0];
      if (home) this.recorders.set(queue, (recorder = new StatsRecorder(this.engine, home)));
    }
    return recorder?.countsOf(task, time);
  }

  private async noteStart(): Promise<void> {
    if (!this.owesStart) return;
    await noteNodeStart(this.engine, this.name, this.queueNames(), Math.round(performance.now() - this.startedAt));
    this.owesStart = false;
  }

  private async noteBacklogs(): Promise<void> {
    // A queue that is not this node's may be closed to its Redis user, which is nothing to complain of.
    void Promise.allSettled(this.unserved.splice(0).map((queue) => noteBacklog(this.engine, queue)));
    const queues = await takeBacklogTurn(this.engine, BACKLOG_PERIOD);
    if (queues.length === 0) return;
    const served = new Set(this.queueNames());
    this.unserved = queues.filter(({ name }) => !served.has(name));
  }

  private queueNames(): string[] {
    return this.served.queues.map(({ queue }) => queue);
  }
}
