import { found } from '@drover/core';
import * as replies from '../reply-schemas/index.js';
import { limits } from '../request-schemas.js';
import { ADMINS, route, VIEWERS } from '../route.js';
import * as bare from '../without-data/replies.js';

const ACTIONS = [
  ['pause', 'pauseSharedLimit', 'pause', 'Start no more of its tasks, in any queue'],
  ['resume', 'resumeSharedLimit', 'resume', 'Start its tasks again'],
  ['endHold', 'endSharedLimitHold', 'end-hold', 'End the hold that a handler asked for; a pause stays'],
] as const;

export const sharedLimitRoutes = [
  route({
    id: 'listSharedLimits',
    method: 'GET',
    path: '/shared-limits',
    summary: 'The report of every shared limit',
    roles: VIEWERS,
    withoutData: { shows: bare.listOf(bare.sharedLimit) },
    reply: replies.listOf(replies.sharedLimit),
    handle: async ({ admin }) => ({ items: await admin.sharedLimits.list() }),
  }),
  route({
    id: 'getSharedLimit',
    method: 'GET',
    path: '/shared-limits/:name',
    summary: 'The report of one shared limit',
    roles: VIEWERS,
    withoutData: { shows: bare.sharedLimit },
    reply: replies.sharedLimit,
    handle: async ({ admin, params: { name } }) => found(await admin.sharedLimits.get(name), `shared limit "${name}"`),
  }),
  route({
    id: 'updateSharedLimit',
    method: 'PATCH',
    path: '/shared-limits/:name',
    summary: 'Set its limits; null returns to the value in code',
    roles: ADMINS,
    withoutData: { takes: ['concurrency', 'rateLimit'], shows: bare.sharedLimit },
    body: limits,
    reply: replies.sharedLimit,
    handle: ({ admin, params, body }) => admin.sharedLimits.update(params.name, body),
  }),
  ...ACTIONS.map(([action, id, verb, summary]) =>
    route({
      id,
      method: 'POST',
      path: `/shared-limits/:name/${verb}`,
      summary,
      roles: ADMINS,
      withoutData: {},
      handle: ({ admin, params }) => admin.sharedLimits[action](params.name),
    }),
  ),
];
