import type { TaskAction } from '@drover/admin';

export const WORDS: Record<TaskAction, { verb: string; done: string; warning?: string }> = {
  retryStep: { verb: 'Retry step', done: 'Retried the failed step of' },
  retry: { verb: 'Retry', done: 'Retried' },
  runNow: { verb: 'Run now', done: 'Made ready' },
  cancel: { verb: 'Cancel', done: 'Cancelled', warning: 'A running task is aborted, and is not retried.' },
  delete: { verb: 'Delete', done: 'Deleted', warning: 'Input, result and history go for good.' },
};

/** What an action means for a workflow run. */
export const FOR_RUNS = {
  startsOver: 'Every step runs again with new idempotency keys, so a charge or a message is made again.',
  goesOn:
    'A retry goes on from where a run was stopped, or tries its failed undos again. No finished step is repeated.',
  keepsSteps:
    'Each run goes on at the step that failed, with fresh attempts, and keeps its finished steps. But a call that failed gets a new child, which runs all its steps with new idempotency keys.',
  callsAgain: 'Each call gets a new child, so if the old child is among these tasks too, its work is done twice.',
  unheard:
    'The run that called this one will not hear of it. If that run is retried too, it makes a new child, and the work is done twice.',
  undoes: 'A workflow run that has begun undoes its steps first, unless its workflow has undoOnCancel: false.',
  forgets: 'What was not undone stays as it is, and the only record of it goes.',
};

export const FOR_FAN_OUTS: Partial<Record<TaskAction, string>> = {
  cancel: 'Every child that has not ended is cancelled, and those that are running are aborted.',
  delete: "Its counts and its children's outcomes go for good. The children's own tasks stay.",
};
