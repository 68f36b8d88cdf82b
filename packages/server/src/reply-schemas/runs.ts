import { type WorkflowOutline } from '@drover/core';
import { z } from 'zod';
import { briefError, errorRecord, marks, named, unopenedMarks } from './parts.js';

export const traceEntry = z.object({
  node: z.string(),
  path: z.string(),
  type: z.string(),
  status: z.enum(['completed', 'failed', 'retrying', 'cancelled', 'undone', 'undo-failed']),
  startedAt: z.number(),
  finishedAt: z.number(),
  attempts: z.number().optional(),
  error: errorRecord.optional(),
  decision: z.object({ result: z.boolean(), rule: z.string().optional() }).optional(),
  child: z.string().optional().describe('Of a call: the id of the task that it called. Of a fan-out: its id'),
});

const timelineStep = named(
  'TimelineStep',
  traceEntry.extend({
    ...unopenedMarks,
    setbacks: z.array(briefError).optional().describe('The errors of earlier attempts, or of dropped signals'),
    undo: traceEntry.pick({ status: true, finishedAt: true, attempts: true, error: true }).optional(),
    result: z.unknown().optional().describe("Of a function's step"),
    resultSize: z.number().optional().describe('In place of a large result: about its bytes'),
  }),
);

export const timeline = named(
  'RunTimeline',
  z.object({
    ...marks,
    form: z.enum(['nodes', 'function']),
    steps: z.array(timelineStep).describe('Those that count now, in the order in which they started'),
    earlier: z.array(timelineStep).describe('Those whose outcome a retry has set aside'),
    traced: z.number().describe('How many entries the run has written to its trace'),
    omitted: z.number().describe('How many of the oldest are no longer kept'),
    dataSize: z.number().optional().describe('Of nodes: roughly the bytes of ctx.data'),
    failedAt: z.string().optional().describe('The path of the step that failed the run'),
    retryStepRefusal: z.string().optional().describe('Why a failed run cannot go on at that step'),
  }),
);

export const outline: z.ZodType<WorkflowOutline> = named(
  'WorkflowOutline',
  z.object({
    id: z.string(),
    name: z.string(),
    type: z.string(),
    get branches() {
      return z.array(z.object({ label: z.string(), nodes: z.array(outline) }));
    },
  }),
);
