import { checkName, checkOptions, checkQueueRef, DEFAULT_QUEUE, queueName } from '@drover/core';
import type { DequeueOutcome, QueueRef, Recurrence, SeriesOptions, TaskInfo, TaskRef } from '@drover/core';
import type { Engine, TaskAddress } from '@drover/engine';
import { prepareSeries, registerSeries, ScheduleStore } from '@drover/engine/schedules';

export async function enqueueSeries(
  engine: Engine,
  recurrence: Recurrence,
  task: TaskRef<never>,
  input: unknown,
  options: SeriesOptions | undefined,
  maxDataSize: number,
  replicas = 0,
): Promise<string> {
  return registerSeries(engine, await prepareSeries(recurrence, task, input, options, maxDataSize), { replicas });
}

export async function dequeueSeries(
  engine: Engine,
  target: TaskAddress | { schedule: string; queue?: QueueRef },
): Promise<DequeueOutcome> {
  const store = new ScheduleStore(engine);
  if ('jobId' in target) return store.dequeue(target.jobId);
  checkOptions(target, ['schedule', 'queue'], 'the target of dequeue');
  const queue = queueName(checkQueueRef(target.queue ?? DEFAULT_QUEUE, 'queue'));
  const id = await store.idOf(queue, checkName(target.schedule, 'schedule'));
  return id === undefined ? 'not-found' : store.dequeue(id);
}

/** A series in the shape of a task: `scheduled` until it ends, then `completed`. */
export async function getSeries(engine: Engine, { jobId }: TaskAddress): Promise<TaskInfo | undefined> {
  const info = await new ScheduleStore(engine).get(jobId);
  if (!info) return undefined;
  const { id, task, queue, input, meta, priority, createdAt, nextRunAt, endedAt, error, declared: _, ...series } = info;
  return {
    id,
    task,
    queue,
    state: endedAt ? 'completed' : 'scheduled',
    input,
    meta,
    priority,
    attempts: 0,
    history: [],
    logs: [],
    enqueuedAt: createdAt,
    ...(nextRunAt && { nextRunAt }),
    ...(endedAt && { finishedAt: endedAt }),
    ...(error && { error: { name: 'Error', message: error } }),
    series,
  };
}
