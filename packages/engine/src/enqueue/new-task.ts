import type { CheckedTask, KeyLimits, TraceCarrier } from '@drover/core';
import { SHARED } from '../layout/constants.js';
import { writeOptions } from '../tasks/stored-options.js';

/** A checked task, with what is added on its way to Redis. */
export interface NewTask extends CheckedTask {
  trace?: TraceCarrier;
  /** The workflow run that awaits it. */
  parent?: { id: string; call: string };
  /** The series that made it. */
  series?: string;
  /** It goes to a shard that may not be its key's, so a worker must key it. */
  mayMove?: boolean;
  /** Its data was encrypted before it came to this client, which then needs no secret to write it. */
  isSealed?: boolean;
}

/** `TUPLES.NewTask`, which are also the arguments of storeTask() in enqueue/lua/store.lua after the id. */
type StoreArguments = [name: string, data: string, options: string, priority: string, extra: object | false];

const NORMAL_PRIORITY_TEXT = String(SHARED.NORMAL_PRIORITY);

export function toStoreArguments(task: NewTask): StoreArguments {
  const priority = task.priority ? String(SHARED.NORMAL_PRIORITY + task.priority) : NORMAL_PRIORITY_TEXT;
  return [task.name, task.data, writeOptions(task), priority, extrasOf(task)];
}

/** A stored priority as Drover's. Another client's job may have none. */
export function priorityFrom(stored: string | undefined): number {
  return (Number(stored) || SHARED.NORMAL_PRIORITY) - SHARED.NORMAL_PRIORITY;
}

/** A group's name has no control characters, so the first newline ends it. */
export function groupedKey(group: string, key: string): string {
  return `${group}\n${key}`;
}

export function splitGroupedKey(grouped: string): { group: string; key: string } {
  const end = grouped.indexOf('\n');
  return { group: grouped.slice(0, end), key: grouped.slice(end + 1) };
}

export function keyLimitsJson({ concurrency, ordered, rateLimit }: KeyLimits): string {
  return JSON.stringify({ concurrency, ordered, rateLimit });
}

function extrasOf(task: NewTask): object | false {
  const { name, id, delay, at, expiresIn, keepResult, key, keyLimits, unique, debounce, parent, series } = task;
  const isLinked = key !== undefined || unique || keepResult || parent || series;
  if (!isLinked && !id && !delay && at === undefined && expiresIn === undefined && !task.unlessWorkflow) return false;
  const limits = key === undefined || task.mayMove ? undefined : keyLimits;
  return {
    delay,
    at,
    expiresIn,
    chosen: id !== undefined,
    mayMove: task.mayMove,
    unlessWorkflow: task.unlessWorkflow,
    uniqueFor: unique?.for,
    debounce: debounce === undefined ? undefined : groupedKey(name, debounce),
    keyLimits: limits && keyLimitsJson(limits),
    links: isLinked
      ? {
          key: limits && groupedKey(limits.group, key ?? ''),
          rawKey: limits ? undefined : key,
          unique: unique && groupedKey(name, unique.key),
          keepResult: keepResult || undefined,
          parent,
          series,
        }
      : undefined,
  };
}
