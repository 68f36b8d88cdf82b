import { found, type Producer, type TaskInfo } from '@drover/core';
import { Arrivals, findTask, type Engine } from '@drover/engine';
import { readPlace, readTime, type QueueSample, type ShardSurvey, type TaskPlace } from '@drover/engine/admin';
import type { Explanation } from '../api/explanations.js';
import { UNFINISHED_STATES } from '../api/tasks.js';
import { requireQueue } from '../queues/lookup.js';
import { readQueue } from '../queues/report.js';
import { decide } from './decide.js';
import { queueStops } from './limits.js';
import { beginReading } from './reading.js';
import { awaitingChildren, behindOthers, notArrived, whyNotReady } from './task-reasons.js';

export async function explainTask(engine: Engine, producer: Producer, id: string): Promise<Explanation[]> {
  const stored = await producer.get(id);
  if (!stored && (await new Arrivals(engine).isExpected(id))) return [notArrived(id)];
  // It may have arrived between the two looks.
  const task = found(stored ?? (await producer.get(id)), `task ${id}`);
  if (!UNFINISHED_STATES.includes(task.state)) return [];
  const isPlain = !task.fanOut && !task.series;
  if (isPlain && task.state === 'running') return [];
  if (!isPlain || task.state !== 'waiting') return explainNotReady(engine, task);

  const address = await findTask(engine, task.id);
  const place = address && (await readPlace(engine, address));
  if (!place) return [];
  if (place.among === 'parents') return [awaitingChildren()];

  const queue = await requireQueue(engine, task.queue);
  const reading = await beginReading(engine, [queue]);
  const shards = [asSurvey(place)];
  const [{ facts }, around] = await Promise.all([readQueue(engine, queue, reading), reading.around(queue, shards)]);
  const sample = asSample(place, facts.sample);
  const { reasons } = decide({ ...facts, ...around, shards, sample, isOfOneTask: true });
  return [...reasons, ...behindOthers(place, task.queue)];
}

/** A task that is not due would not start when it is, or if it were started now, while its queue is stopped. */
async function explainNotReady(engine: Engine, task: TaskInfo): Promise<Explanation[]> {
  const now = await readTime(engine);
  const reasons = whyNotReady(task, now);
  if (reasons[0]?.reason !== 'not-due') return reasons;
  const queue = await requireQueue(engine, task.queue);
  const { facts } = await readQueue(engine, queue, await beginReading(engine, [queue]));
  const dueAt = task.nextRunAt?.getTime() ?? now;
  const heldUntil = (facts.heldUntil ?? 0) > dueAt ? facts.heldUntil : undefined;
  return [...reasons, ...queueStops({ ...facts, heldUntil }, now)];
}

/** Its shard, as if nothing waited there but the task and the others of its key or line. */
function asSurvey({ shard, kind, key, among, ahead }: TaskPlace): ShardSurvey {
  const kinds = [{ ...kind, count: key ? key.ready : 1 }];
  const lines = among === 'line' && kind.limit ? [{ limit: kind.limit, count: ahead + 1 }] : [];
  return {
    ...shard,
    running: shard.running - shard.orphans,
    orphans: 0,
    kinds,
    lines,
    keys: key ? [{ ...key, kind }] : [],
  };
}

function asSample({ kind: { task, version, fingerprint } }: TaskPlace, { oldestWaitingAge }: QueueSample): QueueSample {
  return {
    oldestWaitingAge,
    waitingNames: [task],
    waitingVersions: version === undefined ? [] : [{ task, version }],
    waitingSecrets: fingerprint === undefined ? [] : [{ task, fingerprint }],
  };
}
