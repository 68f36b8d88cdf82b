import { AsyncLocalStorage } from 'node:async_hooks';
import type { WorkflowRun } from '../run/run.js';

const current = new AsyncLocalStorage<{ run: WorkflowRun; owner: string }>();

/** Calls the code of a step or an undo so that `stepAround` can tell. */
export function insideStep<Value>(run: WorkflowRun, owner: string, code: () => Value): Value {
  return current.run({ run, owner }, code);
}

/** How errors refer to the step of this run that the caller is in, if it is in one. */
export function stepAround(run: WorkflowRun): string | undefined {
  const step = current.getStore();
  return step?.run === run ? step.owner : undefined;
}
