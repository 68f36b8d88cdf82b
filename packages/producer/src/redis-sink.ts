import { performance } from 'node:perf_hooks';
import { counter, definedIn, DroverError, histogram, logsInfo, messagingSpan, parseId, queueName } from '@drover/core';
import { taskNotFound, tracing, wrongTask } from '@drover/core';
import type { Chain, CheckedSignal, ChunkOutcome, DequeueOutcome, PreparedSeries, PreparedTask } from '@drover/core';
import type { Sink, TaskEnd, TaskInfo } from '@drover/core';
import {
  Arrivals,
  atTask,
  cancelTask,
  deliverMessage,
  MAX_SIGNAL_KEYS,
  MAX_UNREAD_SIGNALS,
  HandOffRelay,
  readRunData,
  readTask,
  TaskWriter,
} from '@drover/engine';
import type { Delivery, Engine, NewTask } from '@drover/engine';
import { registerSeries, ScheduleStore, type ScheduleInfo } from '@drover/engine/schedules';
import type { Registry } from 'prom-client';
import { FanOuts } from './fan-outs.js';
import { Records } from './prepared/records.js';
import { Results } from './results.js';
import { Watches } from './watches.js';

/** Takes a producer's checked calls to the engine, with a span, a log line and metrics if anyone wants them. */
export class RedisSink implements Sink {
  private readonly writer: TaskWriter;
  private readonly handOffs: HandOffRelay;
  private readonly schedules: ScheduleStore;
  private readonly results: Results;
  private readonly fanOuts: FanOuts;
  private readonly watches: Watches;
  readonly records: Records;
  private readonly arrivals: Arrivals;
  private readonly metrics: ReturnType<typeof createMetrics> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly replicas: number,
  ) {
    this.writer = new TaskWriter(engine, { replicas });
    this.handOffs = new HandOffRelay(engine, replicas);
    this.schedules = new ScheduleStore(engine);
    this.fanOuts = new FanOuts(engine, this.handOffs, replicas, (children) => this.countEnqueued(children));
    const tend = (id: string) => void this.fanOuts.tendIfNeglected(id).catch(() => {});
    this.records = new Records(engine, replicas, (deliveries) => this.observeRecords(deliveries));
    this.arrivals = new Arrivals(engine);
    this.results = new Results(engine, this.arrivals, tend);
    this.watches = new Watches(engine, this.arrivals, tend);
    this.metrics = engine.settings.registry && createMetrics(engine.settings.registry);
  }

  add(prepared: PreparedTask, chain?: Chain): Promise<string> {
    const tracer = tracing();
    if (!tracer) return this.write(prepared, chain);
    const task: NewTask = prepared.task;
    return tracer.span(messagingSpan('send', queueName(prepared.queue), task.name), async (annotate) => {
      task.trace = tracer.carrier();
      const id = await this.write(prepared, chain);
      annotate('messaging.message.id', id);
      return id;
    });
  }

  async addChunk(chunk: PreparedTask[], chain: Chain): Promise<ChunkOutcome> {
    const results = await Promise.allSettled(chunk.map((prepared) => this.add(prepared, chain)));
    const outcome: ChunkOutcome = { ids: [] };
    results.forEach((result, index) => {
      if (result.status === 'fulfilled') outcome.ids.push(result.value);
      else outcome.failure ??= { error: result.reason, index };
    });
    return outcome;
  }

  toRecord: Sink['toRecord'] = (...args) => this.records.toRecord(...args);
  addRecords: Sink['addRecords'] = (...args) => this.records.addRecords(...args);

  openFanOut: Sink['openFanOut'] = (...args) => this.fanOuts.openFanOut(...args);
  addChildren: Sink['addChildren'] = (...args) => this.fanOuts.addChildren(...args);
  renewFanOut: Sink['renewFanOut'] = (...args) => this.fanOuts.renewFanOut(...args);
  closeFanOut: Sink['closeFanOut'] = (...args) => this.fanOuts.closeFanOut(...args);
  readChildren: Sink['readChildren'] = (...args) => this.fanOuts.readChildren(...args);

  addSeries(series: PreparedSeries): Promise<string> {
    return registerSeries(this.engine, series, { replicas: this.replicas });
  }

  async dequeue(target: Parameters<Sink['dequeue']>[0]): Promise<DequeueOutcome> {
    const isId = typeof target === 'string';
    const id = isId ? target : await this.schedules.idOf(target.queue, target.schedule);
    const outcome =
      (id === undefined ? undefined : await this.arrivals.cancel(id, () => this.cancel(id))) ?? 'not-found';
    this.engine.logger.info(isId ? { id, outcome } : { schedule: target.schedule, outcome }, 'task dequeued');
    return outcome;
  }

  async get(id: string): Promise<TaskInfo | undefined> {
    if (isSeries(id)) return this.schedules.get(id).then((series) => series && asTask(series));
    const read = () => atTask(this.engine, id, (address) => readTask(this.engine, address));
    const info = await read();
    return info?.fanOut ? this.fanOuts.describe(info, read) : info;
  }

  async readData(id: string): ReturnType<Sink['readData']> {
    return isSeries(id) ? undefined : atTask(this.engine, id, (address) => readRunData(this.engine, address));
  }

  waitForEnd(...args: Parameters<Sink['waitForEnd']>): Promise<TaskEnd | undefined> {
    return this.results.wait(...args);
  }

  readFeed(...args: Parameters<Sink['readFeed']>): ReturnType<Sink['readFeed']> {
    return this.watches.read(...args);
  }

  async signal({ id, workflow, name, value, idempotencyKey }: CheckedSignal): Promise<void> {
    const terms = { task: workflow, idempotencyKey };
    const deliver = () =>
      atTask(this.engine, id, async (address) => {
        const delivered = await deliverMessage(this.engine, address, { type: 'signal', name, value }, terms);
        return delivered === 'not-found' ? undefined : delivered;
      });
    const delivery = await this.arrivals.after(id, deliver, () => 'finished' as const, {
      patience: this.engine.connection.timeout,
    });
    if (!delivery) throw taskNotFound(id);
    if (typeof delivery === 'object') throw wrongTask(id, delivery.otherTask, workflow ?? '');
    if (delivery === 'finished') {
      throw new DroverError('CONFLICT', `Task ${id} has ended, so the signal was not delivered.`, { id });
    }
    if (delivery === 'full') {
      const message = `Task ${id} has ${MAX_UNREAD_SIGNALS} signals that no waitFor has taken. Send this one later.`;
      throw new DroverError('TOO_LARGE', message, { id });
    }
    if (delivery === 'too-many-keys') {
      const message = `Task ${id} has had ${MAX_SIGNAL_KEYS} signals with an idempotencyKey, and can remember no more. Send this one without a key, or to a new run.`;
      throw new DroverError('TOO_LARGE', message, { id });
    }
  }

  /** Ends the waits for results, and sends what is pending. */
  async close(): Promise<void> {
    const waitsEnded = Promise.all([this.results.close(), this.watches.close()]);
    this.arrivals.close();
    await this.fanOuts.close();
    await this.writer.drain();
    await this.handOffs.idle();
    await waitsEnded;
  }

  private cancel(id: string): Promise<DequeueOutcome | undefined> {
    if (isSeries(id)) return this.schedules.remove(id).then(({ outcome }) => outcome);
    return atTask(this.engine, id, async (address) => {
      const { outcome, posted, isFanOut } = await cancelTask(this.engine, address);
      if (isFanOut) return this.fanOuts.cancel(address.jobId, outcome);
      if (posted) await this.handOffs.relay(address.shard);
      return outcome === 'not-found' ? undefined : outcome;
    });
  }

  private write(prepared: PreparedTask, chain: Chain | undefined): Promise<string> {
    const written = this.writer.add(prepared.queue, prepared.task, chain);
    return this.metrics || logsInfo(this.engine.logger) ? this.observe(prepared, written) : written;
  }

  private observeRecords(deliveries: Delivery[]): void {
    if (!this.metrics && !logsInfo(this.engine.logger)) return;
    for (const { record, outcome } of deliveries) {
      const queue = queueName(record.queue);
      if (outcome && 'error' in outcome) this.countFailure(queue, outcome.error);
      if (outcome?.status !== 'sent' || !outcome.isNew) continue;
      this.countEnqueued([record]);
      this.engine.logger.info({ id: outcome.task, task: record.task.name, queue }, 'task scheduled');
    }
  }

  private countFailure(queue: string, error: unknown): void {
    this.metrics?.failures.inc({ queue, code: error instanceof DroverError ? error.code : 'unknown' });
  }

  /** They are all of one task and queue. */
  private countEnqueued(tasks: Omit<PreparedTask, 'options'>[]): void {
    const [{ queue, task, isByName }] = tasks as [PreparedTask];
    // A bare name may come from anywhere, and labels must stay few.
    this.metrics?.enqueued.inc({ queue: queueName(queue), task: isByName ? 'unknown' : task.name }, tasks.length);
  }

  private async observe(prepared: PreparedTask, written: Promise<string>): Promise<string> {
    const { queue: queueRef, task } = prepared;
    const [queue, started] = [queueName(queueRef), performance.now()];
    try {
      const id = await written;
      this.countEnqueued([prepared]);
      this.metrics?.duration.observe((performance.now() - started) / 1000);
      const when = task.at === undefined ? { delay: task.delay } : { at: new Date(task.at).toISOString() };
      this.engine.logger.info({ id, task: task.name, queue, ...when }, 'task scheduled');
      return id;
    } catch (error) {
      this.countFailure(queue, error);
      throw error;
    }
  }
}

const isSeries = (id: string) => parseId(id)?.kind === 'series';

/** A series in the shape of a task: `scheduled` until it ends, then `completed`. */
function asTask(info: ScheduleInfo): TaskInfo {
  const { id, task, queue, input, meta, priority, createdAt, nextRunAt, endedAt, error, declared: _, ...rest } = info;
  const { encrypted, damaged, unopened, ...series } = rest;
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
    ...(unopened && definedIn({ encrypted, damaged, unopened })),
  };
}

function createMetrics(registry: Registry) {
  return {
    enqueued: counter(registry, {
      name: 'drover_tasks_enqueued_total',
      help: 'Enqueues that Redis acknowledged.',
      labelNames: ['queue', 'task'],
    }),
    failures: counter(registry, {
      name: 'drover_enqueue_failures_total',
      help: 'Enqueues that Redis did not acknowledge.',
      labelNames: ['queue', 'code'],
    }),
    duration: histogram(registry, {
      name: 'drover_enqueue_duration_seconds',
      help: 'Time from an enqueue to its acknowledgement.',
      buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 1, 5],
    }),
  };
}
