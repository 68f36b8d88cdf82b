import { ROLES } from '@drover/admin/api';
import { z } from 'zod';
import { activity, marks, named, texts } from './parts.js';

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

export const role = z.enum(ROLES);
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
