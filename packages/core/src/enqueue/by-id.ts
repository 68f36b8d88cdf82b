import { decode, encode } from '../data/codec.js';
import { toMillis } from '../data/duration.js';
import { parseId } from '../data/ids.js';
import type { TaskInfo } from '../data/task-info.js';
import { checkQueueRef, DEFAULT_QUEUE, queueName } from '../definitions/queue.js';
import { applySchema, type Schema } from '../definitions/schema.js';
import { isTask, type AnyTask } from '../definitions/task.js';
import { DroverError } from '../errors/drover-error.js';
import { fromErrorRecord, messageOf } from '../errors/error-record.js';
import { checkKey, checkName, checkOptions, invalid } from '../errors/validate.js';
import { isPreparedId } from '../prepared/ids.js';
import { decodeData } from '../run/stored-data.js';
import type { DequeueOutcome, Producer, ResultOptions, SignalOptions } from './producer.js';
import type { Sink, TaskEnd } from './sink.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** The code of the error that tells whoever waited for a task that it did not complete. */
export const END_CODES = { failed: 'TASK_FAILED', cancelled: 'TASK_CANCELLED', expired: 'TASK_EXPIRED' } as const;

export function dequeue(sink: Sink, target: Parameters<Producer['dequeue']>[0]): Promise<DequeueOutcome> {
  if (typeof target !== 'object' || target === null) return sink.dequeue(checkId(target));
  checkOptions(target, ['schedule', 'queue'], 'the target of dequeue');
  const queue = queueName(checkQueueRef(target.queue ?? DEFAULT_QUEUE, 'queue'));
  return sink.dequeue({ schedule: checkName(target.schedule, 'schedule'), queue });
}

export async function getTask(sink: Sink, ...args: unknown[]): Promise<TaskInfo | undefined> {
  const [task, id] = readTarget(args);
  const info = await sink.get(id);
  if (info && task && info.task !== task.name) throw wrongTask(id, info.task, task.name);
  return info;
}

export async function getData(sink: Sink, ...args: unknown[]): Promise<unknown> {
  const [workflow, id] = readTarget(args);
  if (workflow && workflow.version === undefined) throw invalid('workflow', 'a workflow, not a task', workflow.name);
  const found = await sink.readData(id);
  if (found && workflow && found.task !== workflow.name) throw wrongTask(id, found.task, workflow.name);
  try {
    return found?.stored && decodeData(found.stored);
  } catch (cause) {
    throw undecodable('data', id, cause);
  }
}

export async function waitForResult(sink: Sink, ...args: unknown[]): Promise<unknown> {
  const [task, id, options = {}] = readTarget(args);
  checkOptions(options, ['timeout', 'signal'], 'the options of result');
  if (parseId(id)?.kind === 'series') throw invalid('id', 'that of a task; a series has no result', id);
  const { signal, timeout: given } = options as ResultOptions;
  const timeout = given === undefined ? undefined : toMillis(given, 'timeout');
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'an AbortSignal', signal);
  signal?.throwIfAborted();
  let end;
  try {
    end = await sink.waitForEnd({ id, task: task?.name, timeout }, signal);
  } catch (error) {
    // A sink in another process knows that the signal aborted, but not why.
    throw signal?.aborted ? signal.reason : error;
  }
  if (!end) throw taskNotFound(id);
  return resultOf(id, end);
}

export async function sendSignal(sink: Sink, maxDataSize: number, ...args: unknown[]): Promise<void> {
  const [workflow, id, givenName, value, options = {}] = readTarget(args);
  const name = checkName(givenName, 'The signal name');
  checkOptions(options, ['idempotencyKey'], 'the options of signal');
  const idempotencyKey = signalKeyOf(options as SignalOptions);
  const encoded = encode(value, 'The signal value', maxDataSize);
  if (workflow) {
    const { signals = {} } = workflow as { signals?: Record<string, Schema> };
    if (!Object.hasOwn(signals, name)) {
      throw invalid('The signal name', `one that the workflow declares (${Object.keys(signals).join(', ')})`, name);
    }
    await applySchema(signals[name], value, `value of signal "${name}"`);
  }
  await sink.signal({ id, workflow: workflow?.name, name, value: encoded, idempotencyKey });
}

export function signalKeyOf({ idempotencyKey }: SignalOptions): string | undefined {
  return idempotencyKey === undefined ? undefined : checkKey(idempotencyKey, 'idempotencyKey');
}

export function taskNotFound(id: string): DroverError {
  const message = `There is no task ${id.slice(0, 200)}. If it has ended, retention may have removed it: see keep and keepResult.`;
  const ifPrepared = ' If it was prepared, its transaction may have rolled back, or its relay may be behind.';
  return new DroverError('NOT_FOUND', isPreparedId(id) ? message + ifPrepared : message, { id });
}

export function wrongTask(id: string, actual: string, expected: string): DroverError {
  const message = `id ${id} belongs to a task named "${actual}", not "${expected}".`;
  return new DroverError('INVALID_ARGUMENT', message, { id });
}

/** A method's arguments begin with `id`, or with `task, id`. */
export function readTarget(args: unknown[]): [task: AnyTask | undefined, id: string, ...rest: unknown[]] {
  const task = isTask(args[0]) ? (args.shift() as AnyTask) : undefined;
  return [task, checkId(args.shift()), ...args];
}

/** Any text is a possible id, and one that names no task is simply not found. */
export function checkId(id: unknown): string {
  if (typeof id !== 'string' || id === '') throw invalid('id', 'the UUID that enqueue returned', id);
  return UUID.test(id) ? id.toLowerCase() : id;
}

function resultOf(id: string, { state, result, error }: TaskEnd): unknown {
  if (state !== 'completed') {
    const message =
      state === 'failed' ? `Task ${id} failed: ${error?.message}` : `Task ${id}: ${error?.message ?? state}`;
    throw new DroverError(END_CODES[state], message, { id, cause: error && fromErrorRecord(error) });
  }
  try {
    return decode(result ?? '');
  } catch (cause) {
    throw undecodable('result', id, cause);
  }
}

export function undecodable(what: string, id: string, cause: unknown): DroverError {
  const message = `The stored ${what} of task ${id} cannot be decoded: ${messageOf(cause)}`;
  return new DroverError('INVALID_INPUT', message, { id, cause });
}
