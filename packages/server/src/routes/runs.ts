import { found } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { EVERYONE, PRODUCERS, route } from '../route.js';
import * as bare from '../without-data/replies.js';

/** What only a workflow run has. */
export const runRoutes = [
  route({
    id: 'getRunData',
    method: 'GET',
    path: '/tasks/:id/data',
    summary: "A workflow run's ctx.data, or a function's results by step",
    roles: EVERYONE,
    withoutData: 'refuse',
    query: z.strictObject({ step: z.string().optional().describe('Only the result of this step of a function') }),
    reply: z.object({ data: z.unknown().optional().describe('Absent unless the task is a run that has begun') }),
    async handle({ admin, params: { id }, query: { step } }) {
      if (step !== undefined) return { data: await admin.workflows.stepResult(id, step) };
      const data = await admin.producer.data(id);
      if (data === undefined) found(await admin.tasks.get(id), `task ${id}`);
      return { data };
    },
  }),
  route({
    id: 'getRunTimeline',
    method: 'GET',
    path: '/tasks/:id/timeline',
    summary: 'A workflow run step by step, where it failed, and whether it can go on there',
    roles: EVERYONE,
    withoutData: { shows: bare.timeline },
    reply: replies.timeline,
    handle: async ({ admin, params: { id } }) =>
      found(await admin.workflows.timeline(id), `workflow run ${id} that has begun`),
  }),
  route({
    id: 'signalWorkflow',
    method: 'POST',
    path: '/tasks/:id/signals',
    summary: 'Send a signal to a workflow run',
    roles: PRODUCERS,
    withoutData: { takes: 'own' },
    body: z.strictObject({
      name: z.string(),
      value: z.unknown().optional(),
      idempotencyKey: z.union([z.string(), z.number()]).optional().describe('A second signal with this key is dropped'),
    }),
    handle: ({ admin, params, body: { name, value, ...options } }) =>
      admin.producer.signal(params.id, name, value, options),
  }),
];
