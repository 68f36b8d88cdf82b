import {
  checkArray,
  DEFAULT_MAX_DATA_SIZE,
  DroverError,
  invalid,
  isSchedule,
  prepareSeries,
  queueName,
} from '@drover/core';
import type { PreparedSeries, ScheduleDefinition } from '@drover/core';
import type { Engine, Shard } from '@drover/engine';
import { registerSeries, shardEpoch } from '@drover/engine/schedules';

const REGISTERED_AT_ONCE = 100;

export function checkSchedules(schedules: readonly ScheduleDefinition[]): ScheduleDefinition[] {
  const seen = new Set<string>();
  return [...new Set(checkArray(schedules, 'schedules'))].map((schedule, index) => {
    if (!isSchedule(schedule)) throw invalid(`schedules[${index}]`, 'the result of defineSchedule', schedule);
    const identity = `"${schedule.name}" in queue "${schedule.queue}"`;
    if (seen.has(identity)) throw new DroverError('INVALID_ARGUMENT', `Two schedules are named ${identity}.`);
    seen.add(identity);
    return schedule;
  });
}

/**
 * Registers the schedules in a process's code: once, and again only if Redis loses them. Doing so on a timer would
 * undo a `dequeue`, and let the old and new versions of a rolling deploy overwrite each other.
 */
export class Declarer {
  private readonly epochs = new Map<Shard, string>();
  private readonly registered = new Set<PreparedSeries>();

  private constructor(
    private readonly engine: Engine,
    private readonly byQueue: Map<string, PreparedSeries[]>,
  ) {}

  /** Checks every schedule's input and options. It does no I/O. */
  static async prepare(
    engine: Engine,
    schedules: readonly ScheduleDefinition[],
    maxDataSize = DEFAULT_MAX_DATA_SIZE,
  ): Promise<Declarer> {
    const byQueue = new Map<string, PreparedSeries[]>();
    for (const { name, recurrence, task, input, options } of checkSchedules(schedules)) {
      const series = await prepareSeries(recurrence, task, input, options, maxDataSize).catch((cause) => {
        if (!(cause instanceof DroverError)) throw cause;
        throw new DroverError(cause.code, `Schedule "${name}": ${cause.message}`, { cause });
      });
      const queue = queueName(series.queue);
      const all = byQueue.get(queue) ?? [];
      all.push(series);
      byQueue.set(queue, all);
    }
    return new Declarer(engine, byQueue);
  }

  /** One that fails holds up no other. It is tried again at the next call. */
  async runOnce(): Promise<void> {
    await settleAll([...this.byQueue.values()].map((all) => this.keepRegistered(all)));
  }

  private async keepRegistered(all: PreparedSeries[]): Promise<void> {
    const { engine, epochs, registered } = this;
    const [first] = all as [PreparedSeries];
    const known = epochs.size > 0 ? engine.queues.lastSeen(queueName(first.queue)) : undefined;
    for (const shard of (known ?? (await engine.queues.resolve(first.queue))).shards) {
      const epoch = await shardEpoch(engine, shard);
      if (epochs.get(shard) !== epoch) all.forEach((series) => registered.delete(series));
      epochs.set(shard, epoch);
    }

    const missing = all.filter((series) => !registered.has(series));
    const register = async (series: PreparedSeries) => {
      await registerSeries(engine, series, { declared: true });
      registered.add(series);
    };
    const batches: Promise<void>[] = [];
    for (let at = 0; at < missing.length && !engine.connection.isClosed; at += REGISTERED_AT_ONCE) {
      const batch = settleAll(missing.slice(at, at + REGISTERED_AT_ONCE).map(register));
      batches.push(batch);
      await batch.catch(() => {});
    }
    await settleAll(batches);
  }
}

/** Waits for all, then throws the first failure. */
async function settleAll(work: Promise<void>[]): Promise<void> {
  const failure = (await Promise.allSettled(work)).find((outcome) => outcome.status === 'rejected');
  if (failure) throw failure.reason;
}
