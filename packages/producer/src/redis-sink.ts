import { performance } from 'node:perf_hooks';
import {
  counter,
  DroverError,
  histogram,
  logsInfo,
  messagingSpan,
  queueName,
  tracing,
  type AnyTask,
  type EnqueueOptions,
} from '@drover/core';
import {
  prepareTask,
  unlessRefused,
  type Chain,
  type Engine,
  type NewTask,
  type PreparedTask,
  type TaskWriter,
} from '@drover/engine';
import type { Registry } from 'prom-client';

export type Timing = Pick<NewTask, 'delay' | 'at'>;

/** Takes a task from the caller's arguments to the writer, with its span, log line and metrics if anyone wants them. */
export class Sender {
  private readonly metrics: ReturnType<typeof createMetrics> | undefined;
  /** Enqueues that wait for an asynchronous schema, and so are not with the writer yet. */
  private readonly validating = new Set<Promise<unknown>>();

  constructor(
    private readonly engine: Engine,
    private readonly writer: TaskWriter,
    private readonly maxDataSize: number,
  ) {
    this.metrics = engine.settings.registry && createMetrics(engine.settings.registry);
  }

  enqueue(
    ref: AnyTask | string,
    input: unknown,
    options: EnqueueOptions | undefined,
    timing?: Timing,
  ): Promise<string> {
    const prepared = this.prepare(ref, input, options);
    if (!(prepared instanceof Promise)) return this.send(ref, prepared, timing);
    const sent = prepared
      .then((checked) => this.send(ref, checked, timing))
      .finally(() => this.validating.delete(sent));
    this.validating.add(sent);
    return sent;
  }

  prepare(
    ref: AnyTask | string,
    input: unknown,
    options: EnqueueOptions | undefined,
  ): PreparedTask | Promise<PreparedTask> {
    return prepareTask(ref, input, options, this.maxDataSize);
  }

  send(ref: AnyTask | string, prepared: PreparedTask, timing?: Timing, chain?: Chain): Promise<string> {
    const { queue, task } = prepared;
    if (timing && task.debounce !== undefined) {
      throw new DroverError(
        'INVALID_ARGUMENT',
        'debounce sets the delay itself. Use it with enqueue, not enqueueIn or enqueueAt.',
      );
    }
    if (timing) Object.assign(task, timing);
    const tracer = tracing();
    if (!tracer) return this.write(ref, prepared, chain);
    return tracer.span(messagingSpan('send', queueName(queue), task.name), async (annotate) => {
      task.trace = tracer.carrier();
      const id = await this.write(ref, prepared, chain);
      annotate('messaging.message.id', id);
      return id;
    });
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.validating);
  }

  private write(ref: AnyTask | string, prepared: PreparedTask, chain: Chain | undefined): Promise<string> {
    const { queue, task } = prepared;
    const added = this.writer.add(queue, task, chain);
    const mayBeRefused = task.unique || task.unlessWorkflow;
    const written = mayBeRefused ? added.then((answer) => unlessRefused(answer, queueName(queue), task)) : added;
    return this.metrics || logsInfo(this.engine.logger) ? this.observe(ref, prepared, written) : written;
  }

  private async observe(
    ref: AnyTask | string,
    { queue: queueRef, task }: PreparedTask,
    written: Promise<string>,
  ): Promise<string> {
    const [queue, started] = [queueName(queueRef), performance.now()];
    try {
      const id = await written;
      // A bare name may come from anywhere, and labels must stay few.
      this.metrics?.enqueued.inc({ queue, task: typeof ref === 'string' ? 'unknown' : task.name });
      this.metrics?.duration.observe((performance.now() - started) / 1000);
      const when = task.at === undefined ? { delay: task.delay } : { at: new Date(task.at).toISOString() };
      this.engine.logger.info({ id, task: task.name, queue, ...when }, 'task scheduled');
      return id;
    } catch (error) {
      this.metrics?.failures.inc({ queue, code: error instanceof DroverError ? error.code : 'unknown' });
      throw error;
    }
  }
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
