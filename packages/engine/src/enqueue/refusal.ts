import { notForWorkflows, queueName, uniqueAcrossShards } from '@drover/core';
import type { CheckedTask, DroverError, QueueRef } from '@drover/core';
import { SHARED } from '../layout/constants.js';

/** In place of an id, lua/add-once.lua may answer with what it knows of a task's definition from the workers that serve it. */
export function refusalIn(answer: string, queue: QueueRef, task: CheckedTask): DroverError | undefined {
  if (answer === SHARED.IS_WORKFLOW) return notForWorkflows(task);
  if (answer !== SHARED.NEEDS_KEY) return undefined;
  const remedy = 'Pass the key option too, and begin unique.key with that key and ":".';
  return uniqueAcrossShards(queueName(queue), task, remedy);
}
