import type { Admin } from '@drover/admin';
import { checkName, hasCode, pick, type AnyTask, type EnqueueOptions } from '@drover/core';
import { loadTaskModule } from '@drover/core/module-loader';
import { usageError } from '../failures.js';
import type { EnqueueFlags } from './enqueue-flags.js';

export async function findDefinition(name: string, { module }: EnqueueFlags): Promise<AnyTask | undefined> {
  if (module === undefined) return undefined;
  const { tasks } = await loadTaskModule(module);
  const task = tasks.find((candidate) => candidate.name === name);
  if (task) return task;
  throw usageError(
    `${module} exports no task "${name}". It has: ${tasks.map((other) => other.name).join(', ') || 'none'}.`,
  );
}

/** The options that every mode shares, with the queue settled. */
export async function runOptionsOf(admin: Admin, task: AnyTask | string, flags: EnqueueFlags): Promise<EnqueueOptions> {
  const queue = flags.queue ?? (typeof task === 'string' ? await queueOf(admin, task) : undefined);
  return {
    queue,
    ...pick(flags, ['attempts', 'backoff', 'timeout', 'expiresIn', 'meta', 'priority', 'keepResult', 'key']),
  };
}

function queueOf(admin: Admin, task: string): Promise<string> {
  return admin.tasks.queueOf(checkName(task, 'The task name')).catch((error: unknown) => {
    throw hasCode(error, 'INVALID_ARGUMENT') ? usageError(error.message.replace(/\.$/, ', with --queue.')) : error;
  });
}

export function uniqueOf(key: string | undefined, flags: EnqueueFlags): EnqueueOptions['unique'] {
  return key === undefined ? undefined : { key, for: flags.uniqueFor };
}

export function enqueueOne(
  { producer }: Admin,
  task: AnyTask | string,
  input: unknown,
  options: EnqueueOptions,
  flags: EnqueueFlags,
): Promise<string> {
  // What a command line holds has no static type. A definition's schema checks it.
  const untyped = input as never;
  if (flags.in !== undefined) return producer.enqueueIn(flags.in, task, untyped, options);
  if (flags.at !== undefined) return producer.enqueueAt(flags.at, task, untyped, options);
  return producer.enqueue(task, untyped, options);
}
