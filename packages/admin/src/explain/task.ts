import { found, type Producer } from '@drover/core';
import { Arrivals, findTask, type Engine } from '@drover/engine';
import { readPlace, readTime, type QueueSample, type ShardSurvey, type TaskPlace } from '@drover/engine/admin';
import type { Explanation } from '../api/explanations.js';
import { UNFINISHED_STATES } from '../api/tasks.js';
import { requireQueue } from '../queues/lookup.js';
import { readQueue } from '../queues/report.js';
import { decide } from './decide.js';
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
  if (!isPlain || task.state !== 'waiting') return whyNotReady(task, await readTime(engine));

  const address = await findTask(engine, task.id);
  const place = address && (await readPlace(engine, address));
  if (!place) return [];
  if (place.among === 'parents') return [awaitingChildren()];

  const queue = await requireQueue(engine, task.queue);
  const reading = await beginReading(engine, [queue]);
  const shards = [asSurvey(place)];
  const [{ facts }, sharedLimits] = await Promise.all([
    readQueue(engine, queue, reading),
    reading.sharedLimitsIn(shards),
  ]);
  const sample = asSample(place, facts.sample);
  const { reasons } = decide({ ...facts, shards, sample, sharedLimits, isOfOneTask: true });
  return [...reasons, ...behindOthers(place, task.queue)];
}

/** Its shard, as if nothing waited there but the task and the others of its key. */
function asSurvey({ shard, kind, key }: TaskPlace): ShardSurvey {
  const kinds = [{ ...kind, count: key ? key.ready : 1 }];
  return {
    ...shard,
    running: shard.running - shard.orphans,
    orphans: 0,
    kinds,
    lines: [],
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
