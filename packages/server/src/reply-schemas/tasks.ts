import { FINAL_STATES } from '@drover/admin/api';
import { z } from 'zod';
import { briefError, errorRecord, named, state, texts, unopenedMarks } from './parts.js';
import { traceEntry } from './runs.js';
import { series } from './schedules.js';

export const unsearched = z.number().optional().describe('How many more might match, but cannot be decrypted');
const taskBasics = z.object({
  ...unopenedMarks,
  id: z.string(),
  task: z.string(),
  queue: z.string(),
  state,
  priority: z.number(),
  key: z.string().optional(),
  attempts: z.number(),
  node: z.string().optional(),
  enqueuedAt: z.date(),
  startedAt: z.date().optional(),
  finishedAt: z.date().optional(),
  nextRunAt: z.date().optional(),
  version: z.number().optional(),
  needsAttention: z.boolean().optional(),
});

const fanOutCounts = named(
  'FanOutCounts',
  z.object({
    total: z.number(),
    completed: z.number(),
    failed: z.number(),
    cancelled: z.number(),
    expired: z.number(),
  }),
);

export const childOutcome = named(
  'ChildOutcome',
  z.object({
    ...unopenedMarks,
    index: z.number(),
    id: z.string(),
    state: z.enum(FINAL_STATES),
    result: z.unknown().optional(),
    error: errorRecord.optional(),
    omitted: z.boolean().optional().describe('The fan-out had no room left for its result or error'),
  }),
);

export const taskSummary = named(
  'TaskSummary',
  taskBasics.extend({
    inputPreview: z.string(),
    error: briefError.optional(),
    fanOut: z.boolean().optional(),
    progress: fanOutCounts.optional().describe('Of a fan-out'),
  }),
);

export const task = named(
  'Task',
  taskBasics.extend({
    input: z.unknown().optional(),
    meta: z.record(z.string(), z.unknown()),
    progress: z.unknown().optional(),
    result: z.unknown().optional(),
    error: errorRecord.optional(),
    history: z.array(
      z.object({
        ...unopenedMarks,
        type: z.enum(['failed', 'orphaned', 'edited']),
        attempt: z.number(),
        at: z.date(),
        node: z.string().optional(),
        error: errorRecord,
        input: z.unknown().optional().describe('Of an edit: the input that it replaced'),
        inputSize: z.number().optional().describe('In place of an input that was too large to keep'),
      }),
    ),
    logs: texts,
    logLines: z
      .array(z.object({ text: z.string(), at: z.date().optional(), attempt: z.number().optional() }))
      .optional(),
    stdout: z.string().optional(),
    stderr: z.string().optional(),
    cancelling: z.boolean().optional(),
    seriesId: z.string().optional(),
    parentId: z.string().optional(),
    childIndex: z.number().optional().describe("Of a fan-out's child: the position of its input"),
    fanOut: z.object({ writing: z.boolean() }).optional().describe('Marks a fan-out, whose progress is its counts'),
    series: series.optional(),
    position: texts.optional(),
    waitingFor: z
      .array(
        z.object({
          path: z.string(),
          signal: z.string().optional(),
          child: z.string().optional(),
          until: z.date().optional(),
        }),
      )
      .optional(),
    trace: z.array(traceEntry).optional(),
    notUndone: texts.optional(),
  }),
);

export const bulkOutcome = named(
  'BulkOutcome',
  z.object({
    matched: z.number(),
    changed: z.number(),
    selection: z.string().optional().describe('Of a dry run: stands for the tasks that it counted, for 30 minutes'),
    leftForAttention: z.number().optional().describe('How many more would match, but are runs that need attention'),
    duplicates: z.number().optional().describe('Of a retry: how many were left because their unique key is held'),
    exempt: z
      .object({
        fanOut: z.number(),
        begun: z.number(),
        cancelling: z.number(),
        repeats: z.number(),
        noStep: z.number(),
      })
      .partial()
      .optional()
      .describe('How many more would match, but are not of a kind that the change is for'),
    restarts: z.number().optional().describe('Of a retry: how many are workflow runs that start over'),
    refused: z
      .number()
      .optional()
      .describe('Of a retryStep: how many more would match, but cannot go on at their step'),
    leftToParents: z
      .number()
      .optional()
      .describe('Of a retryStep: how many more would match, but another run called them'),
    unsearched,
    cursor: z.string().optional(),
  }),
);

export const failures = named(
  'Failures',
  z.object({
    groups: z.array(
      z.object({
        id: z.string(),
        queue: z.string(),
        task: z.string(),
        pattern: z.string(),
        error: briefError,
        needsAttention: z.boolean().optional(),
        workflow: z.boolean().optional().describe('They are workflow runs that had begun'),
        encrypted: z
          .boolean()
          .optional()
          .describe('The server lacks the secret, so it has grouped them by name and code'),
        count: z.number(),
        firstAt: z.date(),
        lastAt: z.date(),
        taskIds: texts,
      }),
    ),
    sampled: z.number(),
    total: z.number(),
    cursor: z.string().optional().describe('Present if older failed tasks are left'),
  }),
);
