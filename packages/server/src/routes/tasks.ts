import { TASK_ACTIONS } from '@drover/admin/api';
import { found } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { paging, queryInteger, selection, taskFilter, taskFilterQuery } from '../request-schemas.js';
import { ADMINS, EVERYONE, PRODUCERS, route, VIEWERS } from '../route.js';
import * as bare from '../without-data/replies.js';
import { checkFilter, checkGroup, PLAIN_FILTERS, refusal } from '../without-data/rule.js';

/** Well inside the time for which a proxy waits. */
const BULK_TIME = '5s';

export const taskRoutes = [
  route({
    id: 'listTasks',
    method: 'GET',
    path: '/tasks',
    summary: 'List or search tasks; a page of a search may be empty and still have a cursor',
    roles: VIEWERS,
    withoutData: {
      takes: [...PLAIN_FILTERS, 'cursor', 'limit'],
      check: ({ query }) => checkGroup(query),
      shows: bare.pageOf(bare.taskSummary),
    },
    query: taskFilterQuery.extend(paging),
    reply: replies.pageOf(replies.taskSummary).extend({ unsearched: replies.unsearched }),
    handle: ({ admin, query }) => admin.tasks.list(query),
  }),
  route({
    id: 'countTasks',
    method: 'GET',
    path: '/tasks/count',
    summary: 'Count the tasks that match',
    roles: VIEWERS,
    withoutData: { takes: PLAIN_FILTERS, check: ({ query }) => checkGroup(query), shows: { count: true } },
    query: taskFilterQuery,
    reply: z.object({ count: z.number(), unsearched: replies.unsearched }),
    async handle({ admin, query, request: { signal } }) {
      let unsearched: number | undefined;
      const count = await admin.tasks.count(query, { signal, onUnsearched: (missed) => (unsearched = missed) });
      return { count, unsearched };
    },
  }),
  route({
    id: 'groupFailures',
    method: 'GET',
    path: '/tasks/failures',
    summary: 'The latest failed tasks, grouped by error',
    roles: VIEWERS,
    withoutData: {
      takes: ['queue', 'sample', 'by', 'cursor'],
      check({ query }) {
        if (query.by === 'message') throw refusal('"by", with the value "message",');
      },
      shows: bare.failures,
    },
    query: z
      .strictObject({ queue: z.string(), sample: queryInteger, by: z.enum(['message', 'code']), cursor: z.string() })
      .partial(),
    reply: replies.failures,
    handle: ({ admin, caller, query }) =>
      admin.tasks.failures({ ...query, by: caller.data === false ? 'code' : query.by }),
  }),
  route({
    id: 'changeTasks',
    method: 'POST',
    path: '/tasks/bulk',
    summary:
      'Retry, retry at the failed step, cancel, run or delete all that match; repeat with the cursor until there is none',
    roles: ADMINS,
    withoutData: {
      takes: ['action', 'filter', 'dryRun', 'selection', 'cursor'],
      check: ({ body }) => checkFilter(body.filter),
      shows: bare.bulkOutcome,
    },
    body: z.strictObject({
      action: z.enum(TASK_ACTIONS),
      filter: taskFilter,
      dryRun: z.boolean().optional(),
      selection: selection.optional(),
      cursor: z.string().optional(),
    }),
    reply: replies.bulkOutcome,
    handle: ({ admin, body: { action, filter, ...options } }) =>
      admin.tasks.bulk(action, filter, { ...options, within: BULK_TIME }),
  }),
  route({
    id: 'getTask',
    method: 'GET',
    path: '/tasks/:id',
    summary: 'One task, with its input, result, history, logs and trace',
    roles: EVERYONE,
    withoutData: { shows: bare.task },
    reply: replies.task,
    handle: async ({ admin, params }) => found(await admin.tasks.get(params.id), `task ${params.id}`),
  }),
  route({
    id: 'deleteTask',
    method: 'DELETE',
    path: '/tasks/:id',
    summary: 'Delete a task that is not running or suspended',
    roles: ADMINS,
    withoutData: {},
    handle: ({ admin, params }) => admin.tasks.delete(params.id),
  }),
  route({
    id: 'cancelTask',
    method: 'POST',
    path: '/tasks/:id/cancel',
    summary: 'Cancel a task, or end a series',
    roles: PRODUCERS,
    withoutData: { shows: { outcome: true } },
    reply: z.object({ outcome: z.enum(['cancelled', 'cancelling', 'finished']) }),
    handle: async ({ admin, params }) => ({ outcome: await admin.tasks.cancel(params.id) }),
  }),
  route({
    id: 'retryTask',
    method: 'POST',
    path: '/tasks/:id/retry',
    summary: 'Give a failed, cancelled or expired task a fresh set of attempts, and perhaps a new input',
    roles: ADMINS,
    withoutData: {},
    body: z
      .strictObject({
        input: z.unknown().describe('A value without a tag, such as {"$date": "…"}, keeps the type that its place had'),
        exact: z.boolean().describe('Only tags give types'),
        revision: z.string().describe('From /input: refuse if the input has been edited since'),
      })
      .partial()
      .optional(),
    handle: ({ admin, params, body: { input, ...options } = {} }) =>
      admin.tasks.retry(params.id, input === undefined ? undefined : { ...options, json: JSON.stringify(input) }),
  }),
  route({
    id: 'getTaskInput',
    method: 'GET',
    path: '/tasks/:id/input',
    summary: 'Its input for editing: what JSON cannot hold has a tag, such as {"$date": "…"}',
    roles: VIEWERS,
    withoutData: 'refuse',
    reply: z.object({ input: z.unknown(), revision: z.string() }),
    async handle({ admin, params }) {
      const { json, ...rest } = await admin.tasks.input(params.id);
      return { input: JSON.parse(json) as unknown, ...rest };
    },
  }),
  route({
    id: 'retryStep',
    method: 'POST',
    path: '/tasks/:id/retry-step',
    summary: 'Make a failed workflow run go on at the step that failed; a 409 says why it cannot',
    roles: ADMINS,
    withoutData: {},
    handle: ({ admin, params }) => admin.tasks.retryStep(params.id),
  }),
  route({
    id: 'runTaskNow',
    method: 'POST',
    path: '/tasks/:id/run-now',
    summary: 'Make a scheduled or retrying task ready',
    roles: ADMINS,
    withoutData: {},
    handle: ({ admin, params }) => admin.tasks.runNow(params.id),
  }),
];
