import { DEFAULT_SETTINGS, listNodes, readSettings } from '@drover/engine';
import type { Engine, NodeRecord, StoredQueue } from '@drover/engine';
import { countQueue, sampleQueue } from '@drover/engine/admin';
import { ScheduleStore } from '@drover/engine/schedules';
import type { QueueReport } from '../api/queues.js';
import { KEPT, LIMITS } from './limits.js';
import { warningsOf } from './warnings.js';

export async function reportQueues(engine: Engine): Promise<QueueReport[]> {
  const [queues, fleet] = await Promise.all([engine.queues.list(), listNodes(engine)]);
  return Promise.all(queues.map((queue) => reportQueue(engine, queue, fleet)));
}

export async function reportQueue(engine: Engine, queue: StoredQueue, fleet: NodeRecord[]): Promise<QueueReport> {
  const [figures, sample, { code, operator }, [schedules]] = await Promise.all([
    countQueue(engine, queue),
    sampleQueue(engine, queue),
    readSettings(engine, queue),
    new ScheduleStore(engine).counts(queue.name),
  ]);
  const serving = fleet
    .filter(({ alive }) => alive)
    .flatMap((node) => node.queues.filter(({ name }) => name === queue.name).map((part) => ({ node, part })));
  const tasks = [...new Set(serving.flatMap(({ part }) => part.tasks))].sort();
  // A shard's own figures are only its share. They count where a stock client set them.
  const settings = { ...DEFAULT_SETTINGS, ...figures, ...code, ...operator };
  const overriddenKeep = KEPT.filter(([, setting]) => operator[setting]).map(([state]) => state);

  return {
    name: queue.name,
    paused: figures.paused,
    heldUntil: figures.heldUntil === undefined ? undefined : new Date(figures.heldUntil),
    concurrency: settings.concurrency === false ? undefined : settings.concurrency,
    rateLimit: settings.rateLimit || undefined,
    keep: { completed: settings.keepCompleted, failed: settings.keepFailed },
    overridden: [
      ...LIMITS.filter((name) => name in operator),
      ...(overriddenKeep.length > 0 ? (['keep'] as const) : []),
    ],
    overriddenKeep: overriddenKeep.length > 0 ? overriddenKeep : undefined,
    onOrphan: settings.onOrphan,
    bullmqEvents: figures.bullmqEvents,
    shards: queue.shards.length,
    ...(queue.location.bullmq && { bullmq: queue.location.bullmq }),
    counts: figures.counts,
    totals: figures.totals,
    oldestWaitingAge: sample.oldestWaitingAge,
    schedules: schedules?.total ?? 0,
    scheduleOverdue: schedules?.lateness || undefined,
    nodes: serving.map(({ node: { id, name }, part: { running, runs, runTime, waitTime } }) => {
      return { id, name, running, runs, runTime, waitTime };
    }),
    tasks,
    warnings: warningsOf(
      queue.name,
      serving.map(({ node }) => node),
      figures.counts.waiting > 0 ? sample : undefined,
      engine.record.isEncrypted,
    ),
  };
}
