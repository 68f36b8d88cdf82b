import { found } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { keep, keepChanges, limits, queryInteger, rateLimit, selection } from '../request-schemas.js';
import { ADMINS, route, VIEWERS } from '../route.js';
import * as bare from '../without-data/replies.js';

const keyRef = z.strictObject({ group: z.string(), key: z.string() });

export const queueRoutes = [
  route({
    id: 'listQueues',
    method: 'GET',
    path: '/queues',
    summary: "The report of every queue, and Redis's time",
    roles: VIEWERS,
    withoutData: { shows: { items: bare.queue, time: true } },
    reply: replies.listOf(replies.queue).extend({ time: z.date() }),
    handle: async ({ admin }) => ({ items: await admin.queues.list(), time: await admin.time() }),
  }),
  route({
    id: 'createQueue',
    method: 'POST',
    path: '/queues',
    summary: 'Create a queue, or adopt one of BullMQ',
    roles: ADMINS,
    withoutData: { takes: ['name', 'concurrency', 'rateLimit', 'keep', 'shards', 'bullmq'], shows: bare.queue },
    body: z
      .strictObject({
        concurrency: z.int(),
        rateLimit,
        keep,
        shards: z.int(),
        bullmq: z.strictObject({ prefix: z.string(), name: z.string() }).partial(),
      })
      .partial()
      .extend({ name: z.string() }),
    reply: replies.queue,
    status: 201,
    handle: ({ admin, body }) => admin.queues.create(body),
  }),
  route({
    id: 'getQueue',
    method: 'GET',
    path: '/queues/:queue',
    summary: 'The report of one queue',
    roles: VIEWERS,
    withoutData: { shows: bare.queue },
    reply: replies.queue,
    handle: async ({ admin, params }) => found(await admin.queues.get(params.queue), `queue "${params.queue}"`),
  }),
  route({
    id: 'updateQueue',
    method: 'PATCH',
    path: '/queues/:queue',
    summary: 'Set limits and retention; null returns to the value in code',
    roles: ADMINS,
    withoutData: { takes: ['concurrency', 'rateLimit', 'keep'], shows: bare.queue },
    body: limits.extend({ keep: keepChanges.nullable().optional() }),
    reply: replies.queue,
    handle: ({ admin, params, body }) => admin.queues.update(params.queue, body),
  }),
  route({
    id: 'deleteQueue',
    method: 'DELETE',
    path: '/queues/:queue',
    summary:
      'Delete a queue; refused while unfinished tasks, schedules or runs that need attention remain, unless forced. Live nodes that serve it bring it back empty',
    roles: ADMINS,
    withoutData: { takes: ['force'] },
    query: z.strictObject({ force: z.stringbool().optional() }),
    async handle({ admin, params, query }) {
      await admin.queues.delete(params.queue, query);
    },
  }),
  ...(['pause', 'resume'] as const).map((action) =>
    route({
      id: `${action}Queue`,
      method: 'POST',
      path: `/queues/:queue/${action}`,
      summary: action === 'pause' ? 'Start no more of its tasks' : 'Start its tasks again',
      roles: ADMINS,
      withoutData: {},
      handle: ({ admin, params }) => admin.queues[action](params.queue),
    }),
  ),
  route({
    id: 'endQueueHold',
    method: 'POST',
    path: '/queues/:queue/end-hold',
    summary: 'End the hold that a handler asked for; a pause stays',
    roles: ADMINS,
    withoutData: {},
    handle: ({ admin, params }) => admin.queues.endHold(params.queue),
  }),
  route({
    id: 'drainQueue',
    method: 'POST',
    path: '/queues/:queue/drain',
    summary: 'Delete its waiting, scheduled and retrying tasks',
    roles: ADMINS,
    withoutData: { takes: ['selection'], shows: { deleted: true } },
    body: z.strictObject({ selection }).partial().optional(),
    reply: z.object({ deleted: z.number() }),
    handle: async ({ admin, params, body }) => ({ deleted: await admin.queues.drain(params.queue, body) }),
  }),
  route({
    id: 'listKeys',
    method: 'GET',
    path: '/queues/:queue/keys',
    summary: 'Its largest keys, and those that are held, paused or changed',
    roles: VIEWERS,
    withoutData: 'refuse',
    query: z.strictObject({ limit: queryInteger.optional() }),
    reply: replies.listOf(replies.key),
    handle: async ({ admin, params, query }) => ({ items: await admin.keys.list(params.queue, query) }),
  }),
  // A key can be any text, ".." included, so it is never part of a path.
  route({
    id: 'getKey',
    method: 'GET',
    path: '/queues/:queue/key',
    summary: 'The report of one key',
    roles: VIEWERS,
    withoutData: 'refuse',
    query: keyRef,
    reply: replies.key,
    handle: ({ admin, params, query }) => admin.keys.get({ ...params, ...query }),
  }),
  route({
    id: 'updateKey',
    method: 'PATCH',
    path: '/queues/:queue/key',
    summary: "Set a key's limits; null returns to the value in code",
    roles: ADMINS,
    withoutData: 'refuse',
    query: keyRef,
    body: limits,
    reply: replies.key,
    handle: ({ admin, params, query, body }) => admin.keys.update({ ...params, ...query }, body),
  }),
  ...(['pause', 'resume'] as const).map((action) =>
    route({
      id: `${action}Key`,
      method: 'POST',
      path: `/queues/:queue/key/${action}`,
      summary: action === 'pause' ? "Start no more of a key's tasks" : "Start a key's tasks again",
      roles: ADMINS,
      withoutData: 'refuse',
      query: keyRef,
      handle: ({ admin, params, query }) => admin.keys[action]({ ...params, ...query }),
    }),
  ),
  route({
    id: 'endKeyHold',
    method: 'POST',
    path: '/queues/:queue/key/end-hold',
    summary: 'End the hold that a handler asked for on a key; a pause stays',
    roles: ADMINS,
    withoutData: 'refuse',
    query: keyRef,
    handle: ({ admin, params, query }) => admin.keys.endHold({ ...params, ...query }),
  }),
  route({
    id: 'getWorkflowOutline',
    method: 'GET',
    path: '/queues/:queue/workflows/:name',
    summary: "A workflow's diagram, by default of its newest version",
    roles: VIEWERS,
    withoutData: { takes: ['version'], shows: bare.outline },
    query: z.strictObject({ version: queryInteger.optional() }),
    reply: replies.outline,
    handle: async ({ admin, params, query }) =>
      found(await admin.workflows.outline({ ...params, ...query }), `such version of a workflow "${params.name}"`),
  }),
];
