import type { TraceEntry, UnopenedMarks, WorkflowOutline } from '@drover/core';

export interface WorkflowAdmin {
  /** The diagram that a worker registered. Without `version`, the newest. */
  outline(workflow: { queue: string; name: string; version?: number }): Promise<WorkflowOutline | undefined>;
  /** A run step by step, from its trace. Undefined unless the id is that of a run which has begun. */
  timeline(id: string): Promise<RunTimeline | undefined>;
  /** What one finished step of a function gave, however large. `NOT_FOUND` if the run has no such step. */
  stepResult(id: string, step: string): Promise<unknown>;
}

export interface RunTimeline extends Omit<UnopenedMarks, 'unopened'> {
  form: 'nodes' | 'function';
  /** The steps that count now, in the order in which they started. */
  steps: TimelineStep[];
  /** Those whose outcome a retry has set aside. */
  earlier: TimelineStep[];
  /** How many entries the run has written to its trace, and how many of the oldest are no longer kept. */
  traced: number;
  omitted: number;
  /** Of nodes: roughly the bytes of `ctx.data`, to tell whether it is cheap to read. */
  dataSize?: number;
  /** The path of the step that failed the run. It is among `steps`, however long ago that was. */
  failedAt?: string;
  /** Why a failed run cannot go on at that step. Absent if it can. */
  retryStepRefusal?: string;
}

/** All that the trace says of one visit to a step. If it has kept only the step's undo, `status` is that of the undo. */
export interface TimelineStep extends TraceEntry, UnopenedMarks {
  /** The errors of attempts after which it was tried again, or of signals that it dropped. */
  setbacks?: NonNullable<TraceEntry['error']>[];
  undo?: Pick<TraceEntry, 'status' | 'finishedAt' | 'attempts' | 'error'>;
  /** Of a function's step. In place of a large one there is `resultSize`, about its bytes: ask `stepResult` for it. */
  result?: unknown;
  resultSize?: number;
}
