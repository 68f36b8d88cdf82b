import { TASK_ACTIONS } from '@drover/admin/api';
import { found } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas.js';
import { paging, queryInteger, selection, taskFilter, taskFilterQuery } from '../request-schemas.js';
import { ADMINS, EVERYONE, PRODUCERS, route, VIEWERS } from '../route.js';
import { allowedFilter, bareFailures, bareSummary, bareTask } from '../without-data.js';

/** Well inside the time for which a proxy waits. */
const BULK_TIME = '5s';

export const taskRoutes = [
  route({
    id: 'listTasks',
    method: 'GET',
    path: '/tasks',
    summary: 'List or search tasks; a page of a search may be empty and still have a cursor',
    roles: VIEWERS,
    query: taskFilterQuery.extend(paging),
    reply: replies.pageOf(replies.taskSummary),
    withoutData: ({ items, cursor }) => ({ items: items.map(bareSummary), cursor }),
    handle: ({ admin, caller, query }) => admin.tasks.list(allowedFilter(query, caller)),
  }),
  route({
    id: 'countTasks',
    method: 'GET',
    path: '/tasks/count',
    summary: 'Count the tasks that match',
    roles: VIEWERS,
    query: taskFilterQuery,
    reply: z.object({ count: z.number() }),
    handle: async ({ admin, caller, query, request }) => ({
      count: await admin.tasks.count(allowedFilter(query, caller), { signal: request.signal }),
    }),
  }),
  route({
    id: 'groupFailures',
    method: 'GET',
    path: '/tasks/failures',
    summary: 'The latest failed tasks, grouped by error',
    roles: VIEWERS,
    query: z.strictObject({ queue: z.string(), sample: queryInteger }).partial(),
    reply: replies.failures,
    withoutData: bareFailures,
    handle: ({ admin, query }) => admin.tasks.failures(query),
  }),
  route({
    id: 'changeTasks',
    method: 'POST',
    path: '/tasks/bulk',
    summary:
      'Retry, retry at the failed step, cancel, run or delete all that match; repeat with the cursor until there is none',
    roles: ADMINS,
    body: z.strictObject({
      action: z.enum(TASK_ACTIONS),
      filter: taskFilter,
      dryRun: z.boolean().optional(),
      selection: selection.optional(),
      cursor: z.string().optional(),
    }),
    reply: replies.bulkOutcome,
    handle: ({ admin, caller, body: { action, filter, ...options } }) =>
      admin.tasks.bulk(action, allowedFilter(filter, caller), { ...options, within: BULK_TIME }),
  }),
  route({
    id: 'getTask',
    method: 'GET',
    path: '/tasks/:id',
    summary: 'One task, with its input, result, history, logs and trace',
    roles: EVERYONE,
    reply: replies.task,
    withoutData: bareTask,
    handle: async ({ admin, params }) => found(await admin.tasks.get(params.id), `task ${params.id}`),
  }),
  route({
    id: 'deleteTask',
    method: 'DELETE',
    path: '/tasks/:id',
    summary: 'Delete a task that is not running or suspended',
    roles: ADMINS,
    handle: ({ admin, params }) => admin.tasks.delete(params.id),
  }),
  route({
    id: 'cancelTask',
    method: 'POST',
    path: '/tasks/:id/cancel',
    summary: 'Cancel a task, or end a series',
    roles: PRODUCERS,
    reply: z.object({ outcome: z.enum(['cancelled', 'cancelling', 'finished']) }),
    handle: async ({ admin, params }) => ({ outcome: await admin.tasks.cancel(params.id) }),
  }),
  route({
    id: 'retryTask',
    method: 'POST',
    path: '/tasks/:id/retry',
    summary: 'Give a failed, cancelled or expired task a fresh set of attempts',
    roles: ADMINS,
    handle: ({ admin, params }) => admin.tasks.retry(params.id),
  }),
  route({
    id: 'retryStep',
    method: 'POST',
    path: '/tasks/:id/retry-step',
    summary: 'Make a failed workflow run go on at the step that failed; a 409 says why it cannot',
    roles: ADMINS,
    handle: ({ admin, params }) => admin.tasks.retryStep(params.id),
  }),
  route({
    id: 'runTaskNow',
    method: 'POST',
    path: '/tasks/:id/run-now',
    summary: 'Make a scheduled or retrying task ready',
    roles: ADMINS,
    handle: ({ admin, params }) => admin.tasks.runNow(params.id),
  }),
];
