import {
  applySchema,
  checkInteger,
  checkKey,
  checkName,
  checkOptions,
  checkQueueRef,
  DroverError,
  encode,
  invalid,
  isTask,
  keyOfParsed,
  parseId,
  queueName,
  queueTag,
  RUN_OPTIONS,
  toBackoffCurve,
  toMillis,
  type AnyTask,
  type EnqueueOptions,
  type QueueRef,
} from '@drover/core';
import type { NewTask } from './new-task.js';
import { notForWorkflows } from './refusals.js';
import { checkUniqueFitsKey } from './routing.js';

export interface PreparedTask {
  queue: QueueRef;
  task: NewTask;
}

export const ENQUEUE_OPTIONS = [...RUN_OPTIONS, 'unique', 'debounce', 'id'];

const MAX_PRIORITY = 1_000_000;
const MAX_META_SIZE = 64 * 1024;

/** Checks everything about an enqueue that needs no Redis. It returns a promise only for an asynchronous schema. */
export function prepareTask(
  ref: AnyTask | string,
  input: unknown,
  options: EnqueueOptions | undefined,
  maxDataSize: number,
): PreparedTask | Promise<PreparedTask> {
  if (options !== undefined) checkOptions(options, ENQUEUE_OPTIONS, 'the enqueue options');
  const queue = queueOf(ref, options?.queue);
  const task: NewTask = { name: typeof ref === 'string' ? ref : ref.name, data: encode(input, 'input', maxDataSize) };
  if (options) applyOptions(task, options);
  if (task.id !== undefined) checkOwnId(task.id, queueName(queue));
  if (typeof queue !== 'string' && queue.shards > 1 && (queue.rateLimit || queue.concurrency)) task.spreads = true;
  if (task.attempts !== undefined || task.timeout !== undefined) {
    if (typeof ref === 'string') task.unlessWorkflow = true;
    else if (ref.version !== undefined) throw notForWorkflows(task);
  }
  if (typeof ref === 'string') return { queue, task };

  const withKey = (parsed: unknown): PreparedTask => {
    if (ref.keyOf) task.key ??= keyOfParsed(ref, parsed);
    if (task.key !== undefined) task.keyLimits = ref.keyLimits;
    if (task.unique && typeof queue !== 'string' && queue.shards > 1) checkUniqueFitsKey(queue.name, task);
    return { queue, task };
  };
  const parsed = ref.input ? applySchema(ref.input, input, `input of task "${ref.name}"`) : input;
  return parsed instanceof Promise ? parsed.then(withKey) : withKey(parsed);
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
export function applyOptions(task: NewTask, options: EnqueueOptions): void {
  const { attempts, backoff, timeout, expiresIn, meta, key, priority, keepResult, unique, debounce, id } = options;
  if (attempts !== undefined) task.attempts = checkInteger(attempts, 'attempts', 1);
  if (typeof backoff === 'function') {
    throw invalid('backoff', 'a duration or options here; a function belongs in defineTask', backoff);
  }
  if (backoff !== undefined) task.backoff = toBackoffCurve(backoff, 'backoff');
  if (timeout !== undefined) task.timeout = toMillis(timeout, 'timeout', 1);
  if (expiresIn !== undefined) task.expiresIn = toMillis(expiresIn, 'expiresIn', 1);
  if (keepResult !== undefined) task.keepResult = toMillis(keepResult, 'keepResult');
  if (priority !== undefined) task.priority = checkInteger(priority, 'priority', -MAX_PRIORITY, MAX_PRIORITY);
  if (key !== undefined) task.key = checkKey(key, 'key');
  if (meta !== undefined) {
    if (typeof meta !== 'object' || meta === null || Array.isArray(meta)) throw invalid('meta', 'an object', meta);
    task.meta = encode(meta, 'meta', MAX_META_SIZE);
  }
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
