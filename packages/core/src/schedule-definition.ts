import type { Duration } from './duration.js';
import type { SeriesOptions } from './producer.js';
import type { AnyTask, Task } from './task-definition.js';

export type ScheduleOptions<Input> = SeriesOptions & {
  name: string;
  task: Task<Input, unknown>;
} & (undefined extends Input ? { input?: NoInfer<Input> } : { input: NoInfer<Input> }) &
  ({ every: Duration; cron?: never; timezone?: never } | { cron: string; timezone?: string; every?: never });

export interface ScheduleDefinition {
  readonly kind: 'schedule';
  readonly name: string;
  readonly task: AnyTask;
}

export function isSchedule(value: unknown): value is ScheduleDefinition {
  return (value as Partial<ScheduleDefinition> | undefined)?.kind === 'schedule';
}
