import { decode, DEFAULT_MAX_DATA_SIZE, DroverError, idSuffix, parseId } from '@drover/core';
import { producerOver, queueName, randomId } from '@drover/core';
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
import type { SeriesOptions, Sink, TaskInfo, TaskRef } from '@drover/core';
import { cancellation, toErrorRecord, type FeedPage, type FeedRequest } from '@drover/core';
import { seriesIdentity } from '@drover/engine/schedules';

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
      const name = typeof task === 'object' ? task.name : task;
      const all = Array.from(recorder.pending.values(), ({ recorded }) => recorded as RecordedTask<Input>);
      return all.filter((one) => name === undefined || one.task === name);
    },
    dequeued: () => Array.from(recorder.dequeued.values(), ({ recorded }) => recorded),
    signalled: () => [...recorder.signals],
    clear: () => recorder.clear(),
  };
}

interface Entry {
  recorded: RecordedTask;
  task: CheckedTask;
}

async function refuseFanOut(): Promise<never> {
  throw new DroverError('INVALID_ARGUMENT', 'A recording producer keeps no fan-outs. Use startTestFleet.');
}

class Recorder implements Sink {
  readonly pending = new Map<string, Entry>();
  readonly dequeued = new Map<string, Entry>();
  readonly signals: ReturnType<RecordingProducer['signalled']> = [];
  /** The id that stands for each unique key, debounce key and series. */
  private readonly holders = new Map<string, string>();
  /** For each id that a caller chose, the task that took the enqueue: its own, or an earlier one. */
  private readonly chosen = new Map<string, string>();
  /** Each run's id with an `idempotencyKey` that it was sent. */
  private readonly signalKeys = new Set<string>();

  async add(prepared: PreparedTask): Promise<string> {
    const { name, id: chosen, unique, debounce, delay, at } = prepared.task;
    const sent = chosen && this.chosen.get(chosen);
    if (sent) return sent;
    const queue = queueName(prepared.queue);
    const identity = (unique || debounce) && JSON.stringify([queue, name, unique?.key, debounce]);
    const earlier = identity && this.holder(identity);
    const id = earlier ?? chosen ?? randomId(idSuffix(queue, 0));
    if (identity) this.holders.set(identity, id);
    if (chosen) this.chosen.set(chosen, id);
    if (earlier && unique) return id;
    if (at !== undefined) return this.record(id, prepared, { at: new Date(at) });
    return this.record(id, prepared, delay === undefined || debounce ? {} : { delay });
  }

  async addChunk(chunk: PreparedTask[]) {
    return { ids: await Promise.all(chunk.map((prepared) => this.add(prepared))) };
  }

  openFanOut = refuseFanOut;
  addChildren = refuseFanOut;
  renewFanOut = refuseFanOut;
  closeFanOut = refuseFanOut;
  readChildren = refuseFanOut;

  async addSeries(series: PreparedSeries): Promise<string> {
    const queue = queueName(series.queue);
    const identity = JSON.stringify([queue, seriesIdentity(series)]);
    const id = this.holder(identity) ?? randomId(idSuffix(queue, 0, 'series'));
    this.holders.set(identity, id);
    return this.record(id, series, { recurrence: series.recurrence });
  }

  async dequeue(target: Parameters<Sink['dequeue']>[0]) {
    const entry =
      typeof target === 'string'
        ? this.find(target)
        : [...this.pending.values()].find(
            ({ recorded: { options, queue } }) => options.name === target.schedule && queue === target.queue,
          );
    if (!entry) return 'not-found';
    if (!this.pending.delete(entry.recorded.id)) return 'finished';
    this.dequeued.set(entry.recorded.id, entry);
    return 'cancelled';
  }

  async get(given: string): Promise<TaskInfo | undefined> {
    const entry = this.find(given);
    if (!entry) return undefined;
    const { id, task, queue, recurrence } = entry.recorded;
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
      attempts: 0,
      history: [],
      logs: [],
      enqueuedAt: new Date(),
    };
  }

  /** Nothing that it records ever begins. */
  async readData(id: string) {
    const entry = this.find(id);
    return entry && { task: entry.recorded.task };
  }

  async waitForEnd(): Promise<never> {
    const advice = 'Use runTask for the task itself, or startTestFleet for both sides together.';
    throw new DroverError('NOT_FOUND', `A recording producer runs no tasks, so it has no results. ${advice}`);
  }

  /** What it records stays as it is until it is dequeued, so a watch that would have to wait is refused as a result is. */
  async readFeed({ id, seen }: FeedRequest): Promise<FeedPage | undefined> {
    const info = await this.get(id);
    if (!info) return undefined;
    const { task, state } = info;
    if (state !== 'cancelled') return seen ? this.waitForEnd() : { task, state, entries: [] };
    return { task, state, entries: [], end: { state, error: toErrorRecord(cancellation()), at: 0 } };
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
    this.signals.length = 0;
  }

  private record(id: string, prepared: PreparedTask | PreparedSeries, timing: Partial<RecordedTask>): string {
    const { queue, task, options = {} } = prepared;
    const recorded = { id, task: task.name, queue: queueName(queue), input: decode(task.data), options, ...timing };
    this.pending.set(id, { recorded, task });
    return id;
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
