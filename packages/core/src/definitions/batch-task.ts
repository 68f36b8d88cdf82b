import type { TaskContext } from '../run/context.js';
import { toMillis, type Duration } from '../data/duration.js';
import { checkSchema, type Schema } from './schema.js';
import { COMMON_TASK_OPTIONS, toTask, type CommonTaskOptions, type Task } from './task.js';
import { checkFunction, checkInteger, checkOptions } from '../errors/validate.js';

/**
 * Each item is its task's own context, with `input`, `id`, `signal` and the rest. Return one result for each item, in
 * order, or nothing. An `Error` as a result fails that item; throwing fails them all.
 */
export type BatchRun<Input, Result> = (
  items: TaskContext<Input>[],
) => readonly (Result | Error)[] | void | Promise<readonly (Result | Error)[] | void>;

export interface BatchTaskOptions<Input, Result, Parsed = Input> extends CommonTaskOptions<Input, Parsed> {
  /** The most tasks in one call. 100 by default. */
  size?: number;
  /** How long a worker holds the first task of a batch while it waits for more. One second by default. */
  wait?: Duration;
  output?: Schema<unknown, Result>;
  run?: BatchRun<Parsed, Result>;
}

export interface BatchTaskDefinition<Input = unknown, Result = unknown, Parsed = Input> extends Task<Input, Result> {
  implement(run: BatchRun<Parsed, Result>): BatchTaskDefinition<Input, Result, Parsed>;
}

const MAX_BATCH_SIZE = 10_000;

export function defineBatchTask<Input, Parsed, Result>(
  options: BatchTaskOptions<Input, Result, Parsed> & { input: Schema<Input, Parsed> },
): BatchTaskDefinition<Input, Result, Parsed>;
export function defineBatchTask<Input = unknown, Result = unknown>(
  options: BatchTaskOptions<Input, Result>,
): BatchTaskDefinition<Input, Result>;
export function defineBatchTask(options: BatchTaskOptions<unknown, unknown>): BatchTaskDefinition {
  checkOptions(options, [...COMMON_TASK_OPTIONS, 'size', 'wait', 'output', 'run'], 'the options of defineBatchTask');
  const { size = 100, wait = 1000 } = options;
  const contract = {
    ...toTask(options),
    output: checkSchema(options.output, 'output'),
    batch: { size: checkInteger(size, 'size', 1, MAX_BATCH_SIZE), wait: toMillis(wait, 'wait') },
  };
  const implement = (run: BatchRun<unknown, unknown>): BatchTaskDefinition =>
    Object.freeze({ ...contract, run: checkFunction(run, 'run'), implement });
  return options.run === undefined ? Object.freeze({ ...contract, implement }) : implement(options.run);
}
