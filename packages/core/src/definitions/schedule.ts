import type { Duration } from '../data/duration.js';
import type { Recurrence, SeriesOptions } from '../enqueue/producer.js';
import { checkQueueRef, queueName } from './queue.js';
import { SERIES_OPTIONS, RUN_OPTIONS, toSeriesRules } from '../recurrence/series-rules.js';
import { isTask, type AnyTask, type Task } from './task.js';
import { checkName, checkOptions, invalid } from '../errors/validate.js';

export type ScheduleOptions<Input> = SeriesOptions & {
  name: string;
  task: Task<Input, unknown>;
} & (undefined extends Input ? { input?: NoInfer<Input> } : { input: NoInfer<Input> }) &
  ({ every: Duration; cron?: never; timezone?: never } | { cron: string; timezone?: string; every?: never });

export interface ScheduleDefinition {
  readonly kind: 'schedule';
  readonly name: string;
  /** The name of the queue within which `name` is its identity. */
  readonly queue: string;
  readonly task: AnyTask;
  readonly input: unknown;
  readonly recurrence: Recurrence;
  readonly options: SeriesOptions;
}

const OPTIONS = ['task', 'input', 'every', 'cron', 'timezone', ...SERIES_OPTIONS, ...RUN_OPTIONS];

/** A series that a worker registers when it starts, and again if Redis comes back empty. */
export function defineSchedule<Input>(definition: ScheduleOptions<Input>): ScheduleDefinition {
  checkOptions(definition, OPTIONS, 'the options of defineSchedule');
  const { task, input, every, cron, timezone, ...options } = definition as ScheduleOptions<unknown>;
  const name = checkName(options.name, 'The schedule name');
  if (!isTask(task)) throw invalid('task', 'a task definition', task);
  const recurrence = { every, cron, timezone } as Recurrence;
  toSeriesRules(recurrence, options);
  const queue = queueName(checkQueueRef(options.queue ?? task.queue, 'queue'));
  return Object.freeze({ kind: 'schedule', name, queue, task, input, recurrence, options });
}

export function isSchedule(value: unknown): value is ScheduleDefinition {
  return (value as Partial<ScheduleDefinition> | undefined)?.kind === 'schedule';
}
