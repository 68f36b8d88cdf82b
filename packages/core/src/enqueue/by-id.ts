import { checkName, checkSignal, DroverError, encode, invalid, isTask, parseId } from '@drover/core';
import type { DequeueOutcome, QueueRef, Schema, TaskInfo } from '@drover/core';
import {
  atTask,
  cancelTask,
  deliverMessage,
  MAX_UNREAD_SIGNALS,
  readTask,
  type Engine,
  type HandOffRelay,
} from '@drover/engine';
import { dequeueSeries, getSeries } from './series.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Any text is a possible id, and one that names no task is simply not found. */
export function checkId(id: unknown): string {
  if (typeof id !== 'string' || id === '') throw invalid('id', 'the UUID that enqueue returned', id);
  return UUID.test(id) ? id.toLowerCase() : id;
}

export function notFound(id: string): DroverError {
  const message = `There is no task ${id.slice(0, 200)}. If it has ended, retention may have removed it: see keep and keepResult.`;
  return new DroverError('NOT_FOUND', message, { id });
}

export async function dequeue(
  engine: Engine,
  handOffs: HandOffRelay,
  target: string | { schedule: string; queue?: QueueRef },
): Promise<DequeueOutcome> {
  const isByName = typeof target === 'object' && target !== null;
  const outcome = await (isByName ? dequeueSeries(engine, target) : dequeueById(engine, handOffs, checkId(target)));
  engine.logger.info(isByName ? { schedule: target.schedule, outcome } : { id: target, outcome }, 'task dequeued');
  return outcome;
}

async function dequeueById(engine: Engine, handOffs: HandOffRelay, id: string): Promise<DequeueOutcome> {
  const outcome = await atTask(engine, id, async (address) => {
    if (parseId(id)?.kind === 'series') return dequeueSeries(engine, address);
    const cancelled = await cancelTask(engine, address);
    if (cancelled.posted) await handOffs.relay(address.shard);
    return cancelled.outcome === 'not-found' ? undefined : cancelled.outcome;
  });
  return outcome ?? 'not-found';
}

/** `get(id)` and `get(task, id)`. */
export async function getTask(engine: Engine, first: unknown, second?: unknown): Promise<TaskInfo | undefined> {
  const id = checkId(isTask(first) ? second : first);
  const read = parseId(id)?.kind === 'series' ? getSeries : readTask;
  const info = await atTask(engine, id, (address) => read(engine, address));
  if (info && isTask(first) && info.task !== first.name) throw wrongTask(id, info.task, first.name);
  return info;
}

export function wrongTask(id: string, actual: string, expected: string): DroverError {
  return new DroverError('INVALID_ARGUMENT', `id ${id} belongs to a task named "${actual}", not "${expected}".`, {
    id,
  });
}

/** `signal(id, name, value)` and `signal(workflow, id, name, value)`. */
export async function sendSignal(engine: Engine, maxDataSize: number, ...args: unknown[]): Promise<void> {
  const workflow = isTask(args[0]) ? (args.shift() as { name: string; signals?: Record<string, Schema> }) : undefined;
  const [id, name, value] = [checkId(args[0]), checkName(args[1], 'The signal name'), args[2]];
  const encoded = encode(value, 'The signal value', maxDataSize);
  if (workflow) await checkSignal(workflow, name, value);
  const delivery = await atTask(engine, id, async (address) => {
    const delivered = await deliverMessage(engine, address, { type: 'signal', name, value: encoded }, workflow?.name);
    return delivered === 'not-found' ? undefined : delivered;
  });
  if (!delivery) throw notFound(id);
  if (typeof delivery === 'object') throw wrongTask(id, delivery.otherTask, workflow?.name ?? '');
  if (delivery === 'finished') {
    throw new DroverError('CONFLICT', `Task ${id} has ended, so the signal was not delivered.`, { id });
  }
  if (delivery === 'full') {
    const message = `Task ${id} has ${MAX_UNREAD_SIGNALS} signals that no waitFor has taken. Send this one later.`;
    throw new DroverError('TOO_LARGE', message, { id });
  }
}
