import type { Admin } from '@drover/admin';
import { invalid, OVERLAP_POLICIES, toMillis } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { duration, enqueueOptions, moment, queryDuration, runOptions } from '../request-schemas.js';
import { EVERYONE, PRODUCERS, route } from '../route.js';
import * as bare from '../without-data/replies.js';

const MAX_BATCH = 1000;
const MAX_RESULT_WAIT = 60_000;

const call = { task: z.string(), input: z.unknown().optional() };

export async function withQueue<Options extends { queue?: string }>(admin: Admin, task: string, options: Options) {
  return { ...options, queue: options.queue ?? (await admin.tasks.queueOf(task)) };
}

export const enqueueRoutes = [
  route({
    id: 'enqueue',
    method: 'POST',
    path: '/tasks',
    summary: 'Enqueue a task: now, "in" a while or "at" a time',
    roles: PRODUCERS,
    withoutData: { takes: 'own', shows: bare.created },
    body: enqueueOptions
      .extend({ ...call, id: z.string().optional(), in: duration.optional(), at: moment.optional() })
      .refine((body) => body.in === undefined || body.at === undefined, 'Give "in" or "at", not both'),
    reply: replies.created,
    status: 201,
    async handle({ admin, body: { task, input, in: delay, at, ...given } }) {
      const options = await withQueue(admin, task, given);
      if (delay !== undefined) return { id: await admin.producer.enqueueIn(delay, task, input, options) };
      if (at !== undefined) return { id: await admin.producer.enqueueAt(at, task, input, options) };
      return { id: await admin.producer.enqueue(task, input, options) };
    },
  }),
  route({
    id: 'enqueueMany',
    method: 'POST',
    path: '/tasks/batch',
    summary: 'Enqueue one task for each input; an error has the index that failed and the ids written',
    roles: PRODUCERS,
    withoutData: { takes: 'own', shows: { ids: true } },
    body: runOptions.extend({ task: z.string(), inputs: z.array(z.unknown()).max(MAX_BATCH) }),
    reply: z.object({ ids: z.array(z.string()) }),
    status: 201,
    handle: async ({ admin, body: { task, inputs, ...options } }) => ({
      ids: await admin.producer.enqueueMany(task, inputs, await withQueue(admin, task, options)),
    }),
  }),
  route({
    id: 'getResult',
    method: 'GET',
    path: '/tasks/:id/result',
    summary: 'Wait for the result, for 30 seconds by default and a minute at most',
    roles: EVERYONE,
    withoutData: 'refuse',
    query: z.strictObject({ timeout: queryDuration.optional() }),
    reply: z.object({ result: z.unknown().optional() }),
    async handle({ admin, params, query: { timeout = '30s' }, request: { signal } }) {
      if (toMillis(timeout, 'timeout') > MAX_RESULT_WAIT) throw invalid('timeout', 'a minute at most', timeout);
      return { result: await admin.producer.result(params.id, { timeout, signal }) };
    },
  }),
  route({
    id: 'createSchedule',
    method: 'POST',
    path: '/schedules',
    summary: 'Enqueue a task "every" so often, or by "cron"',
    roles: PRODUCERS,
    withoutData: { takes: 'own', shows: bare.created },
    body: runOptions
      .extend({
        every: duration,
        cron: z.string(),
        timezone: z.string(),
        name: z.string(),
        overlap: z.enum(OVERLAP_POLICIES),
        catchUp: z.union([z.enum(['once', 'none']), z.int()]),
        startAt: moment,
        endAt: moment,
        limit: z.int(),
      })
      .partial()
      .extend(call)
      .refine((body) => (body.every === undefined) !== (body.cron === undefined), 'Give either "every" or "cron"')
      .refine((body) => body.timezone === undefined || body.cron !== undefined, '"timezone" goes with "cron"'),
    reply: replies.created,
    status: 201,
    async handle({ admin, body: { task, input, every, cron = '', timezone, ...given } }) {
      const options = await withQueue(admin, task, given);
      return { id: await admin.producer.enqueueEvery(every ?? { cron, timezone }, task, input, options) };
    },
  }),
];
