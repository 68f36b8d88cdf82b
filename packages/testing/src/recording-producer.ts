import { checkName, checkSignal, decode, DEFAULT_MAX_DATA_SIZE, DEFAULT_QUEUE } from '@drover/core';
import { DroverError, encode, idSuffix, newTaskId, queueName, randomId, toEpochMillis } from '@drover/core';
import { toMillis, withDetails } from '@drover/core';
import type { EnqueueManyOptions, EnqueueOptions, HasSignals, Producer, Recurrence } from '@drover/core';
import type { SeriesOptions, Task, TaskInfo, TaskRef } from '@drover/core';
import { prepareTask, type PreparedTask } from '@drover/engine';
import { prepareSeries, seriesIdentity, type NewSeries } from '@drover/engine/schedules';

export interface RecordedTask<Input = unknown> {
  id: string;
  task: string;
  queue: string;
  /** A copy, as a worker would receive it. */
  input: Input;
  options: EnqueueOptions & SeriesOptions;
  /** From `enqueueIn`, in milliseconds. */
  delay?: number;
  /** From `enqueueAt`. */
  at?: Date;
  /** From `enqueueEvery`. */
  recurrence?: Recurrence;
}

/** A producer that checks what it is given, as the real one does, and keeps it instead of sending it. */
export interface RecordingProducer extends Producer {
  /** What was enqueued and not dequeued, oldest first: all of it, or that of one task. */
  enqueued<Input = unknown>(task?: TaskRef<Input>): RecordedTask<Input>[];
  /** What was enqueued and then dequeued. */
  dequeued(): RecordedTask[];
  signalled(): { id: string; name: string; value: unknown }[];
  clear(): void;
}

type Timing = Pick<RecordedTask, 'delay' | 'at' | 'recurrence'>;
type AnyRef = TaskRef<never>;

export function createRecordingProducer(): RecordingProducer {
  const pending = new Map<string, RecordedTask>();
  /** The id that stands for each unique key, debounce key and named series. */
  const holders = new Map<string, string>();
  /** Ids whose enqueue was taken over by an earlier task. */
  const standIns = new Map<string, string>();
  let dequeued: RecordedTask[] = [];
  let signalled: ReturnType<RecordingProducer['signalled']> = [];

  async function record(task: AnyRef, input: unknown, options: RecordedTask['options'] = {}, timing: Timing = {}) {
    const prepared = await prepare(task, input, options, timing);
    const { name, data } = prepared.task;
    const queue = queueName(prepared.queue);
    const { unique, debounce } = options;
    const series = 'rules' in prepared ? seriesIdentity(prepared) : undefined;
    const identity = JSON.stringify([queue, series ?? [name, unique?.key, debounce?.key]]);
    const isKeyed = unique || debounce || series;
    const sent = options.id && (standIns.get(options.id) ?? pending.get(options.id)?.id);
    if (sent) return sent;
    const earlier = isKeyed ? pending.get(holders.get(identity) ?? '') : undefined;
    if (earlier && options.id) standIns.set(options.id, earlier.id);
    if (earlier && unique) return earlier.id;

    const id = earlier?.id ?? options.id ?? randomId(idSuffix(queue, 0, timing.recurrence ? 'series' : 'task'));
    pending.set(id, { id, task: name, queue, input: decode(data), options, ...timing });
    if (isKeyed) holders.set(identity, id);
    return id;
  }

  const producer: RecordingProducer = {
    enqueue: (task, ...[input, options]) => record(task, input, options),
    enqueueIn: async (delay, task, ...[input, options]) =>
      record(task, input, options, { delay: toMillis(delay, 'delay') }),
    enqueueAt: async (moment, task, ...[input, options]) =>
      record(task, input, options, { at: new Date(toEpochMillis(moment, 'moment')) }),
    enqueueEvery: (recurrence, task, ...[input, options]) => record(task, input, options, { recurrence }),

    async enqueueMany(task, inputs, options = {}) {
      const { onBatch, ...shared }: EnqueueManyOptions = typeof options === 'function' ? {} : options;
      const ids: string[] = [];
      for await (const input of inputs) {
        const own = typeof options === 'function' ? options(input, ids.length) : shared;
        const id = await record(task, input, own).catch((error: unknown) => {
          throw error instanceof DroverError ? withDetails(error, { index: ids.length, ids }) : error;
        });
        ids.push(id);
      }
      if (!onBatch) return ids;
      if (ids.length > 0) await onBatch(ids);
      return [];
    },

    async dequeue(target) {
      const isSeries = ({ options, queue }: RecordedTask) =>
        typeof target === 'object' &&
        options.name === target.schedule &&
        queue === queueName(target.queue ?? DEFAULT_QUEUE);
      const task = typeof target === 'string' ? pending.get(target) : [...pending.values()].find(isSeries);
      if (!task) return dequeued.some(({ id }) => id === target) ? 'finished' : 'not-found';
      pending.delete(task.id);
      dequeued.push(task);
      return 'cancelled';
    },

    get: async (first: string | Task<never>, second?: string) => {
      const id = second ?? (first as string);
      const task = pending.get(id) ?? dequeued.find((candidate) => candidate.id === id);
      return task && (describe(task, pending.has(id)) as TaskInfo<never, never>);
    },

    async result() {
      const advice = 'Use runTask for the task itself, or startTestFleet for both sides together.';
      throw new DroverError('NOT_FOUND', `A recording producer runs no tasks, so it has no results. ${advice}`);
    },

    async signal(...args: unknown[]) {
      const workflow = typeof args[0] === 'string' ? undefined : (args.shift() as HasSignals<Record<string, unknown>>);
      const [id, name, value] = args as [string, string, unknown];
      checkName(name, 'The signal name');
      if (workflow) await checkSignal(workflow, name, value);
      signalled.push({ id, name, value: decode(encode(value, 'value')) });
    },

    newId: (task, options) => newTaskId(task, options),
    close: async () => {},

    enqueued<Input>(task?: TaskRef<Input>) {
      const name = typeof task === 'object' ? task.name : task;
      return [...pending.values()].filter((one) => name === undefined || one.task === name) as RecordedTask<Input>[];
    },
    dequeued: () => [...dequeued],
    signalled: () => [...signalled],
    clear() {
      pending.clear();
      holders.clear();
      standIns.clear();
      [dequeued, signalled] = [[], []];
    },
  };
  return producer;
}

/** The real producer's own checks. */
async function prepare(
  task: AnyRef,
  input: unknown,
  options: RecordedTask['options'],
  { recurrence }: Timing,
): Promise<PreparedTask | NewSeries> {
  if (recurrence === undefined) return prepareTask(task, input, options, DEFAULT_MAX_DATA_SIZE);
  return prepareSeries(recurrence, task, input, options, DEFAULT_MAX_DATA_SIZE);
}

function describe(
  { id, task, queue, input, options, delay, at, recurrence }: RecordedTask,
  isPending: boolean,
): TaskInfo {
  const isLater = delay || at || recurrence;
  return {
    id,
    task,
    queue,
    state: !isPending ? 'cancelled' : isLater ? 'scheduled' : 'waiting',
    input,
    meta: options.meta ?? {},
    priority: options.priority ?? 0,
    attempts: 0,
    history: [],
    logs: [],
    enqueuedAt: new Date(),
  };
}
