import { FINAL_STATES, ROLES } from '@drover/admin/api';
import { OVERLAP_POLICIES, TASK_STATES, type ErrorRecord, type WorkflowOutline } from '@drover/core';
import { z } from 'zod';
import { explanation } from './explanation-schema.js';

// Each route's handler must return its schema's type, so the compiler holds these to the admin API.

/** Its name in the OpenAPI document. */
const named = <Schema extends z.ZodType>(id: string, schema: Schema) => schema.meta({ id });

export const listOf = <Item extends z.ZodType>(item: Item) => z.object({ items: z.array(item) });
export const pageOf = <Item extends z.ZodType>(item: Item) =>
  listOf(item).extend({ cursor: z.string().optional().describe('Only its absence means the end') });

const texts = z.array(z.string());
const state = z.enum(TASK_STATES);
const rateLimit = z.object({ max: z.number(), per: z.number() });
const retention = z.object({ count: z.number(), age: z.number(), bytes: z.number().optional() });
const briefError = z.object({ name: z.string(), message: z.string(), code: z.string().optional() });
const errorRecord: z.ZodType<Omit<ErrorRecord, 'kind' | 'cause' | 'errors'>> = named(
  'ErrorRecord',
  z.object({
    ...briefError.shape,
    stack: z.string().optional(),
    get cause() {
      return errorRecord.optional();
    },
    get errors() {
      return z.array(errorRecord).optional().describe('The inner errors of an AggregateError');
    },
    omittedErrors: z.number().optional().describe('How many more inner errors it had'),
    kind: z.string().optional().describe('The Drover class that it was an instance of'),
    after: z.union([z.number(), z.string()]).optional(),
    hold: z.enum(['key', 'queue', 'sharedLimit']).optional(),
    id: z.string().optional(),
  }),
);
const heldUntil = z.date().optional().describe('The end of the hold that a handler asked for, while that lasts');
const activity = z.object({ running: z.number(), runs: z.number(), runTime: z.number(), waitTime: z.number() });

const unopened = z.enum(['encrypted', 'damaged']).optional();
const marks = {
  encrypted: z.boolean().optional().describe('The server lacks the secret for some of its data'),
  damaged: z.boolean().optional().describe('Some of its encrypted data has been changed'),
};
const unopenedMarks = {
  ...marks,
  unopened: z
    .object({ input: unopened, meta: unopened, progress: unopened, result: unopened })
    .optional()
    .describe('The values that are left out for those reasons'),
};

export const unsearched = z.number().optional().describe('How many more might match, but cannot be decrypted');
export const role = z.enum(ROLES);
export const created = z.object({ id: z.string() });

export const problem = named(
  'Problem',
  z.object({
    error: z.object({
      code: z.string(),
      message: z.string(),
      id: z.string().optional(),
      index: z.number().optional(),
      ids: texts.optional(),
      written: z.number().optional().describe('Of a fan-out that stopped early: how many children it has'),
      reason: z.literal('no-tokens').optional().describe('A token is needed, and none exists yet'),
    }),
  }),
);

export const queue = named(
  'Queue',
  z.object({
    name: z.string(),
    paused: z.boolean(),
    heldUntil,
    concurrency: z.number().optional(),
    rateLimit: rateLimit.optional(),
    keep: z.object({ completed: retention, failed: retention }),
    overridden: z.array(z.enum(['concurrency', 'rateLimit', 'keep'])),
    overriddenKeep: z.array(z.enum(['completed', 'failed'])).optional(),
    onOrphan: z.enum(['retry', 'fail']),
    bullmqEvents: z.boolean(),
    bullmq: z.object({ prefix: z.string(), name: z.string() }).optional().describe('The BullMQ queue that it adopts'),
    shards: z.number(),
    counts: z.record(state, z.number()),
    totals: z.object({ completed: z.number(), failed: z.number() }),
    oldestWaitingAge: z.number().optional(),
    schedules: z.number(),
    scheduleOverdue: z.number().optional(),
    nodes: z.array(activity.extend({ id: z.string(), name: z.string() })),
    tasks: texts,
    reasons: z.array(explanation),
    behind: z.boolean().describe('Whether its reasons hold up more than a few tasks, or for more than a moment'),
    readyTasks: z.number().describe('How many tasks one more worker could start now'),
    warnings: z.array(
      z.object({
        type: z.enum(['no-node', 'no-handler', 'no-version', 'no-secret', 'pool-down']),
        message: z.string(),
        tasks: texts.optional(),
        versions: z.array(z.object({ task: z.string(), version: z.number() })).optional(),
        fingerprints: texts.optional(),
        pool: z.string().optional(),
      }),
    ),
  }),
);

export const key = named(
  'Key',
  z.object({
    queue: z.string(),
    group: z.string(),
    key: z.string(),
    waiting: z.number(),
    active: z.number(),
    paused: z.boolean(),
    heldUntil,
    concurrency: z.number().optional(),
    rateLimit: rateLimit.optional(),
    overridden: z.array(z.enum(['concurrency', 'rateLimit'])),
  }),
);

export const sharedLimit = named(
  'SharedLimit',
  key.omit({ queue: true, group: true, key: true }).extend({
    name: z.string(),
    queues: z.array(z.object({ name: z.string(), waiting: z.number() })),
  }),
);

const series = z.object({
  name: z.string().optional(),
  every: z.number().optional(),
  cron: z.string().optional(),
  timezone: z.string().optional(),
  overlap: z.enum(OVERLAP_POLICIES),
  catchUp: z.union([z.enum(['once', 'none']), z.number()]),
  startAt: z.date().optional(),
  endAt: z.date().optional(),
  limit: z.number().optional(),
  paused: z.boolean(),
  runs: z.number(),
  skipped: z.number(),
  lastRunAt: z.date().optional(),
  lastTaskId: z.string().optional(),
});

export const schedule = named(
  'Schedule',
  series.extend({
    ...unopenedMarks,
    id: z.string(),
    task: z.string(),
    queue: z.string(),
    nextRunAt: z.date().optional(),
    meta: z.record(z.string(), z.unknown()),
    priority: z.number(),
    createdAt: z.date(),
    endedAt: z.date().optional(),
    waiting: z
      .number()
      .optional()
      .describe('Not in a list: its tasks that have not started, which removing it cancels'),
    undeclared: z.boolean().optional(),
    error: z.string().optional(),
  }),
);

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

const traceEntry = z.object({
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

export const node = named(
  'Node',
  z.object({
    id: z.string(),
    name: z.string(),
    state: z.enum(['live', 'stopping', 'dead']),
    host: z.string(),
    pid: z.number(),
    version: z.string(),
    encryption: z.object({ fingerprints: texts, encrypts: z.boolean() }).optional(),
    concurrency: z.number(),
    overridden: z.boolean(),
    overriddenFor: z.enum(['process', 'name']).optional(),
    running: z.number(),
    runningTasks: texts,
    queues: texts,
    tasks: texts,
    pools: z.array(
      z.object({ name: z.string(), size: z.number(), strategy: z.string(), busy: z.number(), backlog: z.number() }),
    ),
    activity: z.record(z.string(), activity),
    memory: z.number(),
    startedAt: z.date(),
    heartbeatAt: z.date(),
  }),
);

export const singleton = named(
  'Singleton',
  z.object({
    name: z.string(),
    paused: z.boolean(),
    state: z.enum(['running', 'resting', 'paused', 'idle']),
    holder: z.string().optional(),
    node: z.object({ id: z.string(), name: z.string() }).optional().describe("The live node in the holder's process"),
    runRequested: z.literal(true).optional(),
    leaseExpiresAt: z.date().optional(),
    lastHolder: z.string().optional(),
    lastEndedAt: z.date().optional(),
    lastError: z.string().optional(),
    fence: z.number(),
    lastRunAt: z.date().optional(),
    nextRunAt: z.date().optional(),
  }),
);

export const blob = named(
  'Blob',
  z.object({
    id: z.string(),
    filename: z.string().optional(),
    metadata: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
    contentType: z.string().optional(),
    size: z.number(),
    sha256: z.string(),
    createdAt: z.date(),
    expiresAt: z.date(),
    taskId: z.string().optional(),
    ...marks,
  }),
);

export const token = named(
  'Token',
  z.object({
    name: z.string(),
    role,
    data: z.literal(false).optional().describe("It sees no task's data"),
    createdAt: z.date(),
  }),
);

export const finding = named(
  'Finding',
  z.object({
    check: z.string(),
    status: z.enum(['ok', 'warning', 'problem']),
    message: z.string(),
    advice: z.string().optional(),
  }),
);
