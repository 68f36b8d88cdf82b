import type { ScheduleRef } from '@drover/admin/api';
import { toTyped } from '@drover/admin/json';
import { found } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { paging } from '../request-schemas.js';
import { ADMINS, route, VIEWERS, type Call } from '../route.js';
import * as bare from '../without-data/replies.js';

const inQueue = z.strictObject({ queue: z.string().optional() });

function toRef({ params, query: { queue } }: Call<'idOrName', { queue?: string }>): ScheduleRef {
  return queue === undefined ? params.idOrName : { name: params.idOrName, queue };
}

export const scheduleRoutes = [
  route({
    id: 'listSchedules',
    method: 'GET',
    path: '/schedules',
    summary: 'List schedules, with their next and last runs',
    roles: VIEWERS,
    withoutData: { takes: ['queue', 'prefix', 'cursor', 'limit'], shows: bare.pageOf(bare.schedule) },
    query: inQueue.extend({
      prefix: z.string().optional().describe("How its name starts or, without one, its task's"),
      ...paging,
    }),
    reply: replies.pageOf(replies.schedule),
    handle: ({ admin, query }) => admin.schedules.list(query),
  }),
  route({
    id: 'getSchedule',
    method: 'GET',
    path: '/schedules/:idOrName',
    summary: 'One schedule, with its input and recent runs; a name that several queues use needs its queue',
    roles: VIEWERS,
    withoutData: { takes: ['queue'], shows: bare.scheduleDetail },
    query: inQueue,
    reply: replies.scheduleDetail,
    async handle(call) {
      const schedule = found(await call.admin.schedules.get(toRef(call)), `schedule "${call.params.idOrName}"`);
      return { ...schedule, typedInput: schedule.input === undefined ? undefined : toTyped(schedule.input) };
    },
  }),
  route({
    id: 'removeSchedule',
    method: 'DELETE',
    path: '/schedules/:idOrName',
    summary: 'Remove a schedule, and cancel its tasks that have not started',
    roles: ADMINS,
    withoutData: { takes: ['queue'], shows: { cancelled: true } },
    query: inQueue,
    reply: z.object({ cancelled: z.number() }),
    handle: (call) => call.admin.schedules.remove(toRef(call)),
  }),
  ...(['pause', 'resume'] as const).map((action) =>
    route({
      id: `${action}Schedule`,
      method: 'POST',
      path: `/schedules/:idOrName/${action}`,
      summary: action === 'pause' ? 'Make no more tasks' : 'Make tasks again',
      roles: ADMINS,
      withoutData: { takes: ['queue'] },
      query: inQueue,
      handle: (call) => call.admin.schedules[action](toRef(call)),
    }),
  ),
  route({
    id: 'runScheduleNow',
    method: 'POST',
    path: '/schedules/:idOrName/run-now',
    summary: 'Enqueue one extra run',
    roles: ADMINS,
    withoutData: { takes: ['queue'], shows: bare.created },
    query: inQueue,
    reply: replies.created,
    status: 201,
    handle: async (call) => ({ id: await call.admin.schedules.runNow(toRef(call)) }),
  }),
];
