import { DEFAULT_SETTINGS, readSettings } from '@drover/engine';
import type { Engine, StoredQueue } from '@drover/engine';
import { sampleQueue, surveyQueue, type QueueSample } from '@drover/engine/admin';
import { ScheduleStore } from '@drover/engine/schedules';
import type { QueueReport } from '../api/queues.js';
import { decide } from '../explain/decide.js';
import { liveNodesOf, type Facts } from '../explain/facts.js';
import { beginReading, type Reading } from '../explain/reading.js';
import { warningsFrom } from '../explain/unserved.js';
import { KEPT, LIMITS } from './limits.js';

const NOTHING_WAITS: QueueSample = { waitingNames: [], waitingVersions: [], waitingSecrets: [] };

export async function reportQueues(engine: Engine): Promise<QueueReport[]> {
  const queues = await engine.queues.list();
  const reading = await beginReading(engine, queues);
  return Promise.all(queues.map((queue) => reportQueue(engine, queue, reading)));
}

/** Its figures and settings, and the facts that need no survey. */
export async function readQueue(engine: Engine, queue: StoredQueue, reading: Reading) {
  const { fleet, depth } = reading;
  const [figures, { code, operator }] = await Promise.all([reading.figuresOf(queue), readSettings(engine, queue)]);
  const sample = figures.counts.waiting > 0 ? await sampleQueue(engine, queue, depth) : NOTHING_WAITS;
  // A shard's own figures are only its share. They count where a stock client set them.
  const settings = { ...DEFAULT_SETTINGS, ...figures, ...code, ...operator };
  const facts: Omit<Facts, 'shards' | 'sharedLimits' | 'leases' | 'isOfOneTask'> = {
    queue: queue.name,
    waiting: figures.counts.waiting,
    paused: figures.paused,
    heldUntil: figures.heldUntil,
    concurrency: settings.concurrency === false ? undefined : settings.concurrency,
    rateLimit: settings.rateLimit || undefined,
    shardCount: queue.shards.length,
    sample,
    fleet,
    isEncrypted: engine.record.isEncrypted,
  };
  return { figures, settings, operator, facts };
}

export async function reportQueue(engine: Engine, queue: StoredQueue, reading: Reading): Promise<QueueReport> {
  const [{ figures, settings, operator, facts: known }, [schedules]] = await Promise.all([
    readQueue(engine, queue, reading),
    new ScheduleStore(engine).counts(queue.name),
  ]);
  const nodes = liveNodesOf(known);
  // With no node left, running tasks may have lost their leases, and wait for one too.
  const mayWait = known.waiting > 0 || (figures.counts.running > 0 && nodes.length === 0);
  const shards = mayWait ? await surveyQueue(engine, queue, reading.depth) : [];
  const facts = { ...known, shards, ...(await reading.around(queue, shards)), isOfOneTask: false };
  const { reasons, ready, isBehind } = decide(facts);
  const serving = nodes.flatMap((node) =>
    node.queues.filter(({ name }) => name === queue.name).map((part) => ({ node, part })),
  );
  const tasks = [...new Set(serving.flatMap(({ part }) => part.tasks))].sort();
  const overriddenKeep = KEPT.filter(([, setting]) => operator[setting]).map(([state]) => state);

  return {
    name: queue.name,
    paused: figures.paused,
    heldUntil: figures.heldUntil === undefined ? undefined : new Date(figures.heldUntil),
    concurrency: facts.concurrency,
    rateLimit: facts.rateLimit,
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
    oldestWaitingAge: facts.sample.oldestWaitingAge,
    schedules: schedules?.total ?? 0,
    scheduleOverdue: schedules?.lateness || undefined,
    nodes: serving.map(({ node: { id, name }, part: { running, runs, runTime, waitTime } }) => {
      return { id, name, running, runs, runTime, waitTime };
    }),
    tasks,
    warnings: warningsFrom(facts),
    reasons,
    behind: isBehind,
    readyTasks: ready,
  };
}
