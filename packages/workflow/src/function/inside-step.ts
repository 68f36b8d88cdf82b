import { AsyncLocalStorage } from 'node:async_hooks';
import type { WorkflowRun } from '../run/run.js';

const current = new AsyncLocalStorage<{ run: WorkflowRun; owner: string }>();
let running = 0;

/** Calls the code of a step or an undo so that `stepAround` can tell. */
export async function insideStep(run: WorkflowRun, owner: string, code: () => unknown): Promise<unknown> {
  running++;
  try {
    return await current.run({ run, owner }, code);
  } finally {
    // Before Node 24, a storage that is in use slows every promise of the process.
    if (--running === 0) current.disable();
  }
}

/** How errors refer to the step of this run that the caller is in, if it is in one. */
export function stepAround(run: WorkflowRun): string | undefined {
  const step = current.getStore();
  return step?.run === run ? step.owner : undefined;
}
