import { encode } from '../data/codec.js';
import { toMillis } from '../data/duration.js';
import { parseId, queueTag } from '../data/ids.js';
import { toBackoffCurve } from '../definitions/backoff.js';
import { checkQueueRef, queueName, type QueueRef } from '../definitions/queue.js';
import { applySchema } from '../definitions/schema.js';
import { isTask, type AnyTask } from '../definitions/task.js';
import { DroverError } from '../errors/drover-error.js';
import { checkInteger, checkKey, checkName, checkOptions, invalid } from '../errors/validate.js';
import { RUN_OPTIONS, SERIES_OPTIONS, toSeriesRules } from '../recurrence/series-rules.js';
import { keyOfParsed } from '../run/handler.js';
import { encodeMeta, type Meta } from '../run/context.js';
import type { EnqueueOptions, Recurrence, SeriesOptions } from './producer.js';
import type { CheckedTask, PreparedSeries, PreparedTask } from './sink.js';

export type Timing = Pick<CheckedTask, 'delay' | 'at'>;

export const ENQUEUE_OPTIONS = [...RUN_OPTIONS, 'unique', 'debounce', 'id'];

export const MAX_PRIORITY = 1_000_000;

/** Checks everything about an enqueue that needs no Redis. It returns a promise only for an asynchronous schema. */
export function prepareTask(
  ref: AnyTask | string,
  input: unknown,
  options: EnqueueOptions | undefined,
  maxDataSize: number,
  timing?: Timing,
): PreparedTask | Promise<PreparedTask> {
  if (options !== undefined) checkOptions(options, ENQUEUE_OPTIONS, 'the enqueue options');
  const queue = queueOf(ref, options?.queue);
  const isByName = typeof ref === 'string';
  const task: CheckedTask = { name: isByName ? ref : ref.name, data: encode(input, 'input', maxDataSize) };
  if (options) applyOptions(task, options);
  if (timing) applyTiming(task, timing);
  if (task.id !== undefined) checkOwnId(task.id, queueName(queue));
  if (task.attempts !== undefined || task.timeout !== undefined) {
    if (isByName) task.unlessWorkflow = true;
    else if (ref.version !== undefined) throw notForWorkflows(task);
  }
  const prepared = { queue, task, isByName, options };
  if (isByName) return prepared;
  const parsed = ref.input ? applySchema(ref.input, input, `input of task "${ref.name}"`) : input;
  return parsed instanceof Promise
    ? parsed.then(withKey.bind(undefined, prepared, ref))
    : withKey(prepared, ref, parsed);
}

export async function prepareSeries(
  recurrence: Recurrence,
  ref: AnyTask | string,
  input: unknown,
  options: SeriesOptions = {},
  maxDataSize: number,
): Promise<PreparedSeries> {
  checkOptions(options, [...SERIES_OPTIONS, ...RUN_OPTIONS], 'the options of a series');
  const rules = toSeriesRules(recurrence, options);
  const name = options.name === undefined ? undefined : checkName(options.name, 'The schedule name');
  const runOptions = Object.fromEntries(Object.entries(options).filter(([key]) => RUN_OPTIONS.includes(key)));
  const { queue, task } = await prepareTask(ref, input, runOptions, maxDataSize);
  return { queue, task, name, rules, recurrence, options };
}

function withKey(prepared: PreparedTask, definition: AnyTask, parsedInput: unknown): PreparedTask {
  const { queue, task } = prepared;
  if (definition.keyOf) task.key ??= keyOfParsed(definition, parsedInput);
  if (task.key !== undefined) task.keyLimits = definition.keyLimits;
  if (task.unique && typeof queue !== 'string' && queue.shards > 1) checkUniqueFitsKey(queue.name, task);
  return prepared;
}

/** Checks `ref`, and returns the queue that it goes to. */
export function queueOf(ref: AnyTask | string, chosen: QueueRef | undefined): QueueRef {
  if (typeof ref === 'string') {
    checkName(ref, 'The task name');
    if (chosen !== undefined) return checkQueueRef(chosen, 'queue');
    throw new DroverError(
      'INVALID_ARGUMENT',
      `Task "${ref}" is given by name, so it needs the queue option, as in { queue: 'default' }.`,
    );
  }
  if (!isTask(ref)) throw invalid('task', 'a task definition or a name', ref);
  // The definition knows more about its own queue than the bare name does.
  return chosen === undefined || chosen === queueName(ref.queue) ? ref.queue : checkQueueRef(chosen, 'queue');
}

function checkOwnId(id: string, queue: string): void {
  const parts = parseId(id);
  if (parts?.kind === 'task' && parts.queueTag === queueTag(queue)) return;
  const message = `id must come from producer.newId for a task of queue "${queue}", or from an OUTCOME_UNKNOWN error. To use an identifier of your own, pass it as unique.key.`;
  throw new DroverError('INVALID_ARGUMENT', message);
}

/** Checks the options, and sets on `task` those that were passed. */
export function applyOptions(task: CheckedTask, options: EnqueueOptions): void {
  const { attempts, backoff, timeout, expiresIn, meta, key, priority, keepResult, unique, debounce, id } = options;
  if (attempts !== undefined) task.attempts = checkInteger(attempts, 'attempts', 1);
  if (typeof backoff === 'function') {
    throw invalid('backoff', 'a duration or options here; a function belongs in defineTask', backoff);
  }
  if (backoff !== undefined) task.backoff = toBackoffCurve(backoff, 'backoff');
  if (timeout !== undefined) task.timeout = toMillis(timeout, 'timeout', 1);
  if (expiresIn !== undefined) task.expiresIn = toMillis(expiresIn, 'expiresIn', 1);
  if (keepResult !== undefined) task.keepResult = toMillis(keepResult, 'keepResult');
  if (priority !== undefined) task.priority = checkPriority(priority);
  if (key !== undefined) task.key = checkKey(key, 'key');
  if (meta !== undefined) task.meta = checkMeta(meta);
  if (id !== undefined) {
    if (typeof id !== 'string') throw invalid('id', 'a UUID from producer.newId', id);
    task.id = id.toLowerCase();
  }
  if (unique !== undefined) {
    checkOptions(unique, ['key', 'for'], 'unique');
    task.unique = {
      key: checkKey(unique.key, 'unique.key'),
      for: unique.for === undefined ? undefined : toMillis(unique.for, 'unique.for', 1),
    };
  }
  if (debounce !== undefined) {
    checkOptions(debounce, ['key', 'wait'], 'debounce');
    if (unique) {
      throw new DroverError(
        'INVALID_ARGUMENT',
        'Pass unique or debounce, not both: one keeps the first input and the other the last.',
      );
    }
    task.debounce = checkKey(debounce.key, 'debounce.key');
    task.delay = toMillis(debounce.wait, 'debounce.wait', 1);
  }
}

export function checkPriority(priority: unknown, argument = 'priority'): number {
  return checkInteger(priority, argument, -MAX_PRIORITY, MAX_PRIORITY);
}

/** Returns it encoded. */
export function checkMeta(meta: unknown, argument = 'meta'): string {
  if (typeof meta !== 'object' || meta === null || Array.isArray(meta)) throw invalid(argument, 'an object', meta);
  return encodeMeta(meta as Meta);
}

function applyTiming(task: CheckedTask, timing: Timing): void {
  if (task.debounce !== undefined) {
    const message = 'debounce sets the delay itself. Use it with enqueue, not enqueueIn or enqueueAt.';
    throw new DroverError('INVALID_ARGUMENT', message);
  }
  Object.assign(task, timing);
}

// The rest is what a definition rules out. For a task or queue that is given by name, only the sink can tell.

/** For a sharded queue, where a task lives in the shard of its key, and no shard sees another's unique keys. */
export function checkUniqueFitsKey(queue: string, task: CheckedTask): void {
  const { key, unique } = task;
  if (key === undefined || !unique) return;
  if (unique.key.startsWith(key) && !/^[\p{L}\p{N}]/u.test(unique.key.slice(key.length))) return;
  throw uniqueAcrossShards(queue, task, 'Make unique.key the task\'s key, or begin it with that key and ":".');
}

export function notForWorkflows({ name, attempts }: CheckedTask): DroverError {
  const option = attempts === undefined ? 'timeout' : 'attempts';
  const message = `"${name}" is a workflow, and a run has no ${option} of its own. Set it on the steps.`;
  return new DroverError('INVALID_ARGUMENT', message);
}

export function uniqueAcrossShards(queue: string, { name }: CheckedTask, remedy: string): DroverError {
  const reason = `Task "${name}" has a key and queue "${queue}" is sharded, so tasks with different keys are in different shards, and cannot share a unique key.`;
  return new DroverError('INVALID_ARGUMENT', `${reason} ${remedy} Or use a queue without shards.`);
}
