import { decode, DEFAULT_MAX_DATA_SIZE, DroverError, idSuffix, isPreparedId, parseId } from '@drover/core';
import { encode, findSink, producerOver, queueName, randomId, writeRecord } from '@drover/core';
import type {
  CheckedSignal,
  CheckedTask,
  EnqueueOptions,
  Meta,
  PreparedSeries,
  PreparedTask,
  Producer,
  Recurrence,
} from '@drover/core';
import type {
  ChildEnd,
  DequeueOutcome,
  SeriesOptions,
  Sink,
  TaskEnd,
  TaskInfo,
  TaskRecord,
  TaskRef,
} from '@drover/core';
import { cancellation, toErrorRecord, type FeedPage, type FeedRequest } from '@drover/core';
import { seriesIdentity } from '@drover/engine/schedules';
import { MemoryFanOuts, type ChildHost, type MemoryFanOut } from './memory-fan-outs.js';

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
  /** The fan-out that it is a child of, and the position of its input. */
  parentId?: string;
  childIndex?: number;
}

export interface RecordedFanOut<Input = unknown> {
  id: string;
  task: string;
  queue: string;
  /** Of the children that were written. */
  inputs: Input[];
  /** The name of that task. */
  onSettled?: string;
}

/** A producer that checks what it is given, as the real one does, and keeps it instead of sending it. */
export interface RecordingProducer extends Producer {
  /** What was enqueued and not dequeued, oldest first: all of it, or that of one task. */
  enqueued<Input = unknown>(task?: TaskRef<Input>): RecordedTask<Input>[];
  /** The calls of `fanOut`, oldest first: all, or those of one task. Their children are among `enqueued`. */
  fannedOut<Input = unknown>(task?: TaskRef<Input>): RecordedFanOut<Input>[];
  /** What `prepare` was called for, oldest first. Each is among `enqueued` only once `enqueuePrepared` has had it. */
  prepared<Input = unknown>(task?: TaskRef<Input>): RecordedTask<Input>[];
  /** What was enqueued and then dequeued. */
  dequeued(): RecordedTask[];
  /** Without the repeats of an `idempotencyKey`, which a run would drop. */
  signalled(): { id: string; name: string; value: unknown; idempotencyKey?: string }[];
  clear(): void;
}

export function createRecordingProducer(): RecordingProducer {
  return recordingProducer(DEFAULT_MAX_DATA_SIZE);
}

export function recordingProducer(maxDataSize: number): RecordingProducer {
  const recorder = new Recorder();
  return {
    ...producerOver(recorder, { maxDataSize }),
    enqueued<Input>(task?: TaskRef<Input>) {
      const all = Array.from(recorder.pending.values(), ({ recorded }) => recorded as RecordedTask<Input>);
      return all.filter(isOf(task));
    },
    fannedOut<Input>(task?: TaskRef<Input>) {
      const ofProducers = [...recorder.fanOuts.byId.values()].filter(({ prepared }) => !prepared.parent);
      return (ofProducers.map(toRecordedFanOut) as RecordedFanOut<Input>[]).filter(isOf(task));
    },
    prepared<Input>(task?: TaskRef<Input>) {
      const all = Array.from(recorder.prepared, ([id, prepared]) => toRecorded(id, prepared, timingOf(prepared.task)));
      return (all as RecordedTask<Input>[]).filter(isOf(task));
    },
    dequeued: () => Array.from(recorder.dequeued.values(), ({ recorded }) => recorded),
    signalled: () => [...recorder.signals],
    clear: () => recorder.clear(),
  };
}

export function fanOutsOf(producer: RecordingProducer): MemoryFanOuts | undefined {
  return (findSink(producer) as Recorder | undefined)?.fanOuts;
}

function isOf(task: { name: string } | string | undefined): (recorded: { task: string }) => boolean {
  const name = typeof task === 'object' ? task.name : task;
  return (recorded) => name === undefined || recorded.task === name;
}

function toRecordedFanOut({ id, prepared: { task, queue, onSettled }, children }: MemoryFanOut): RecordedFanOut {
  const inputs = children.map(({ input }) => decode(input));
  return { id, task, queue: queueName(queue), inputs, ...(onSettled && { onSettled: onSettled.name }) };
}

function toRecorded(
  id: string,
  { queue, task, options = {} }: PreparedTask | PreparedSeries,
  details: Partial<RecordedTask>,
): RecordedTask {
  return { id, task: task.name, queue: queueName(queue), input: decode(task.data), options, ...details };
}

function timingOf({ at, delay, debounce }: CheckedTask): Partial<RecordedTask> {
  if (at !== undefined) return { at: new Date(at) };
  return delay === undefined || debounce ? {} : { delay };
}

interface Entry {
  recorded: RecordedTask;
  task: CheckedTask;
  /** Of a fan-out's child. */
  onEnd?: (end: ChildEnd) => void;
}

const cancelled = () => ({ state: 'cancelled', error: toErrorRecord(cancellation()) }) as const;

class Recorder implements Sink {
  readonly pending = new Map<string, Entry>();
  readonly dequeued = new Map<string, Entry>();
  readonly prepared = new Map<string, PreparedTask>();
  readonly signals: ReturnType<RecordingProducer['signalled']> = [];
  /** The id that stands for each unique key, debounce key and series. */
  private readonly holders = new Map<string, string>();
  /** For each id that a caller chose, the task that took the enqueue: its own, or an earlier one. */
  private readonly chosen = new Map<string, string>();
  /** Each run's id with an `idempotencyKey` that it was sent. */
  private readonly signalKeys = new Set<string>();
  private readonly childHost: ChildHost = {
    start: (id, child, onEnd, fanOut) =>
      this.record(id, child, { parentId: fanOut.id, childIndex: fanOut.counts.total - 1 }, onEnd),
    cancel: (id) => void this.dequeue(id),
    onSettled: ({ prepared: { onSettled, meta }, settlement }) => {
      if (!onSettled) return;
      const task = { name: onSettled.name, data: encode(settlement), meta };
      void this.add({ queue: onSettled.queue, task, isByName: false, options: undefined });
    },
  };
  readonly fanOuts = new MemoryFanOuts(this.childHost, (id) => this.find(id)?.recorded.task);

  async add(prepared: PreparedTask): Promise<string> {
    const { name, id: chosen, unique, debounce } = prepared.task;
    const sent = chosen && this.chosen.get(chosen);
    if (sent) return sent;
    const queue = queueName(prepared.queue);
    const identity = (unique || debounce) && JSON.stringify([queue, name, unique?.key, debounce]);
    const earlier = identity && this.holder(identity);
    const id = earlier ?? chosen ?? randomId(idSuffix(queue, 0));
    if (identity) this.holders.set(identity, id);
    if (chosen) this.chosen.set(chosen, id);
    if (earlier && unique) return id;
    return this.record(id, prepared, timingOf(prepared.task));
  }

  async addChunk(chunk: PreparedTask[]) {
    return { ids: await Promise.all(chunk.map((prepared) => this.add(prepared))) };
  }

  async toRecord(id: string, prepared: PreparedTask): Promise<string> {
    this.prepared.set(id, prepared);
    return writeRecord({ ...prepared, id, namespace: 'drover' });
  }

  async addRecords(records: TaskRecord[]) {
    return this.addChunk(
      records.map(({ id, queue, task, isByName }) => {
        return { queue, task: { ...task, id }, isByName, options: this.prepared.get(id)?.options };
      }),
    );
  }

  openFanOut: Sink['openFanOut'] = (...args) => this.fanOuts.openFanOut(...args);
  addChildren: Sink['addChildren'] = (...args) => this.fanOuts.addChildren(...args);
  renewFanOut: Sink['renewFanOut'] = (...args) => this.fanOuts.renewFanOut(...args);
  closeFanOut: Sink['closeFanOut'] = (...args) => this.fanOuts.closeFanOut(...args);
  readChildren: Sink['readChildren'] = (...args) => this.fanOuts.readChildren(...args);

  async addSeries(series: PreparedSeries): Promise<string> {
    const queue = queueName(series.queue);
    const identity = JSON.stringify([queue, seriesIdentity(series)]);
    const id = this.holder(identity) ?? randomId(idSuffix(queue, 0, 'series'));
    this.holders.set(identity, id);
    return this.record(id, series, { recurrence: series.recurrence });
  }

  async dequeue(target: Parameters<Sink['dequeue']>[0]): Promise<DequeueOutcome> {
    const fanOut = typeof target === 'string' && this.fanOuts.byId.get(target);
    if (fanOut) {
      const hadEnded = fanOut.end !== undefined;
      fanOut.cancel();
      return hadEnded ? 'finished' : fanOut.end ? 'cancelled' : 'cancelling';
    }
    const entry =
      typeof target === 'string'
        ? this.find(target)
        : [...this.pending.values()].find(
            ({ recorded: { options, queue } }) => options.name === target.schedule && queue === target.queue,
          );
    if (!entry) return typeof target === 'string' ? this.forestall(target) : 'not-found';
    if (!this.pending.delete(entry.recorded.id)) return 'finished';
    this.dequeued.set(entry.recorded.id, entry);
    entry.onEnd?.(cancelled());
    return 'cancelled';
  }

  async get(given: string): Promise<TaskInfo | undefined> {
    const fanOut = this.fanOuts.byId.get(given);
    if (fanOut) return fanOut.describe();
    const entry = this.find(given);
    if (!entry) return undefined;
    const { id, task, queue, recurrence, parentId, childIndex } = entry.recorded;
    const { data, meta = '{}', priority = 0, key, delay, at = 0 } = entry.task;
    const isLater = delay || at > Date.now() || recurrence;
    return {
      id,
      task,
      queue,
      state: !this.pending.has(id) ? 'cancelled' : isLater ? 'scheduled' : 'waiting',
      input: decode(data),
      meta: decode(meta) as Meta,
      priority,
      ...(key !== undefined && { key }),
      ...(parentId !== undefined && { parentId, childIndex }),
      attempts: 0,
      history: [],
      logs: [],
      enqueuedAt: new Date(),
    };
  }

  /** Nothing that it records ever begins. */
  async readData(id: string) {
    const info = await this.get(id);
    return info && { task: info.task };
  }

  /** Only a fan-out can end here: one that is empty, has failed or was dequeued. */
  async waitForEnd({ id }: { id: string }): Promise<TaskEnd> {
    return this.fanOuts.byId.get(id)?.end ?? this.refuseToWait();
  }

  private refuseToWait(): never {
    const advice = 'Use runTask for the task itself, or startTestFleet for both sides together.';
    throw new DroverError('NOT_FOUND', `A recording producer runs no tasks, so it has no results. ${advice}`);
  }

  /** What it records stays as it is until it is dequeued, so a watch that would have to wait is refused as a result is. */
  async readFeed({ id, seen }: FeedRequest): Promise<FeedPage | undefined> {
    const info = await this.get(id);
    if (!info) return undefined;
    const { task, state } = info;
    const end = this.fanOuts.byId.get(id)?.end ?? (state === 'cancelled' ? cancelled() : undefined);
    if (!end && seen) this.refuseToWait();
    return { task, state, entries: [], ...(end && { end: { ...end, at: 0 } }) };
  }

  /** Any id will do, since the run that the code under test signals was seldom enqueued here. */
  async signal({ id, name, value, idempotencyKey }: CheckedSignal): Promise<void> {
    if (idempotencyKey !== undefined) {
      const identity = JSON.stringify([this.chosen.get(id) ?? id, idempotencyKey]);
      if (this.signalKeys.has(identity)) return;
      this.signalKeys.add(identity);
    }
    this.signals.push({ id, name, value: decode(value), ...(idempotencyKey !== undefined && { idempotencyKey }) });
  }

  clear(): void {
    for (const map of [this.pending, this.dequeued, this.holders, this.chosen, this.signalKeys]) map.clear();
    this.prepared.clear();
    this.fanOuts.byId.clear();
    this.signals.length = 0;
  }

  private record(
    id: string,
    prepared: PreparedTask | PreparedSeries,
    details: Partial<RecordedTask>,
    onEnd?: Entry['onEnd'],
  ): string {
    this.pending.set(id, { recorded: toRecorded(id, prepared, details), task: prepared.task, onEnd });
    return id;
  }

  /** Records a prepared task as dequeued, so that its record is dropped when it comes. */
  private async forestall(id: string): Promise<DequeueOutcome> {
    const prepared = this.prepared.get(id);
    if (!prepared || !isPreparedId(id)) return 'not-found';
    this.chosen.set(id, this.record(id, prepared, timingOf(prepared.task)));
    return this.dequeue(id);
  }

  private holder(identity: string): string | undefined {
    return this.pending.get(this.holders.get(identity) ?? '')?.recorded.id;
  }

  private find(given: string): Entry | undefined {
    const id = this.chosen.get(given) ?? given;
    // A series that is dequeued leaves no record in Redis.
    return this.pending.get(id) ?? (parseId(id)?.kind === 'series' ? undefined : this.dequeued.get(id));
  }
}
