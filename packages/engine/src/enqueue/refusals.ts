import { DroverError } from '@drover/core';
import { SHARED } from '../layout/constants.js';
import type { NewTask } from './new-task.js';

// What a task's definition rules out. For a task that is given by name, only Redis knows, from the workers that serve it.

/** Throws if add.lua has answered with a refusal in place of an id. */
export function unlessRefused(answer: string, queue: string, task: NewTask): string {
  if (answer === SHARED.IS_WORKFLOW) throw notForWorkflows(task);
  if (answer !== SHARED.NEEDS_KEY) return answer;
  throw uniqueAcrossShards(queue, task, 'Pass the key option too, and begin unique.key with that key and ":".');
}

export function notForWorkflows({ name, attempts }: NewTask): DroverError {
  const option = attempts === undefined ? 'timeout' : 'attempts';
  const message = `"${name}" is a workflow, and a run has no ${option} of its own. Set it on the steps.`;
  return new DroverError('INVALID_ARGUMENT', message);
}

export function uniqueAcrossShards(queue: string, { name }: NewTask, remedy: string): DroverError {
  const reason = `Task "${name}" has a key and queue "${queue}" is sharded, so tasks with different keys are in different shards, and cannot share a unique key.`;
  return new DroverError('INVALID_ARGUMENT', `${reason} ${remedy} Or use a queue without shards.`);
}
