import { REASONS } from '@drover/admin/api';
import { z } from 'zod';
import { activity, named, state, texts } from './parts.js';

const rateLimit = z.object({ max: z.number(), per: z.number() });
const retention = z.object({ count: z.number(), age: z.number(), bytes: z.number().optional() });
const heldUntil = z.date().optional().describe('The end of the hold that a handler asked for, while that lasts');
export const explanation = z.object({
  reason: z.enum(REASONS),
  message: z.string().describe('The cause with its figures, and then the remedy'),
  remedy: z.string(),
  until: z.date().optional().describe('When it ends by itself, if that is known'),
  redacted: z.string().optional().describe("If the message quotes a key or a process's error: the same without that"),
});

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
