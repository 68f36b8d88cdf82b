import { counter, histogram, reportGauge } from '@drover/core';
import type { Counter, Histogram, Registry } from 'prom-client';

const SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800];
const labelNames = ['queue', 'task'];

/** The metrics of one task name. */
export interface TaskMetrics {
  count(outcome: string): void;
  /** In milliseconds. */
  ran(duration: number): void;
  waited(duration: number): void;
}

export class WorkerMetrics {
  readonly abandoned: Counter;
  readonly orphaned: Counter;
  readonly droppedFailed: Counter;
  readonly prefetched: Counter;
  readonly returned: Counter;
  private readonly runs: Counter;
  private readonly runTime: Histogram;
  private readonly waitTime: Histogram;
  private readonly series = new Map<string, Map<string, TaskMetrics>>();

  constructor(private readonly registry: Registry) {
    this.runs = counter(registry, {
      name: 'drover_tasks_total',
      help: 'Runs of tasks, by how they ended.',
      labelNames: [...labelNames, 'outcome'],
    });
    this.runTime = histogram(registry, {
      name: 'drover_task_duration_seconds',
      help: 'How long a run took. That of a workflow counts once, with its waits.',
      labelNames,
      buckets: SECONDS,
    });
    this.waitTime = histogram(registry, {
      name: 'drover_task_wait_seconds',
      help: 'How long a task was ready before it started.',
      labelNames,
      buckets: SECONDS,
    });
    this.abandoned = counter(registry, {
      name: 'drover_handlers_abandoned_total',
      help: 'Handlers that were still running when their grace ended.',
    });
    this.orphaned = counter(registry, {
      name: 'drover_tasks_orphaned_total',
      help: 'Tasks that this worker found with an expired lease.',
      labelNames: ['queue'],
    });
    this.droppedFailed = counter(registry, {
      name: 'drover_failed_tasks_dropped_total',
      help: 'Failed tasks that retention removed.',
      labelNames: ['queue'],
    });
    this.prefetched = counter(registry, {
      name: 'drover_tasks_prefetched_total',
      help: 'Tasks that were claimed before a slot was free.',
      labelNames: ['queue'],
    });
    this.returned = counter(registry, {
      name: 'drover_prefetched_tasks_returned_total',
      help: 'Prefetched tasks that went back to their queue without starting.',
      labelNames: ['queue'],
    });
  }

  /** `task` must be a name that the worker knows, so that the labels stay few. */
  seriesOf(queue: string, task: string): TaskMetrics {
    return this.series.get(queue)?.get(task) ?? this.addSeries(queue, task);
  }

  /** Returns the function that stops reporting. */
  reportLoad(slots: { limit: number; busy: number }, runs: { abandoned: number }): () => void {
    const gauge = (name: string, help: string, read: () => number) => reportGauge(this.registry, { name, help }, read);
    const stops = [
      gauge('drover_worker_slots', 'The concurrency in force.', () => slots.limit),
      gauge('drover_worker_slots_in_use', 'Slots that hold a task or a batch.', () => slots.busy),
      gauge('drover_worker_abandoned_handlers', 'Abandoned handlers that have not settled yet.', () => runs.abandoned),
    ];
    return () => stops.forEach((stop) => stop());
  }

  private addSeries(queue: string, task: string): TaskMetrics {
    const labels = { queue, task };
    const series: TaskMetrics = {
      count: (outcome) => this.runs.inc({ queue, task, outcome }),
      ran: (duration) => this.runTime.observe(labels, duration / 1000),
      waited: (duration) => this.waitTime.observe(labels, duration / 1000),
    };
    // From zero, or `increase` would miss the first of each.
    for (const outcome of ['completed', 'failed', 'retried']) this.runs.inc({ queue, task, outcome }, 0);
    this.series.set(queue, (this.series.get(queue) ?? new Map<string, TaskMetrics>()).set(task, series));
    return series;
  }
}
