import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { ADMINS, EVERYONE, route, VIEWERS } from '../route.js';
import * as bare from '../without-data/replies.js';
import { refusal } from '../without-data/rule.js';
import { plain } from '../without-data/shown.js';

const SINGLETON_ACTIONS = [
  ['pause', 'pauseSingleton', 'pause', 'Start no more runs'],
  ['resume', 'resumeSingleton', 'resume', 'Let it run again'],
  ['runNow', 'runSingletonNow', 'run-now', 'Start one run, despite a rest or a pause'],
] as const;

export const fleetRoutes = [
  route({
    id: 'getCaller',
    method: 'GET',
    path: '/me',
    summary: "The caller's role, and its name if it has one",
    roles: EVERYONE,
    withoutData: { shows: plain('namespace', 'role', 'name', 'data') },
    reply: z.object({
      namespace: z.string(),
      role: replies.role,
      name: z.string().optional(),
      data: z.literal(false).optional(),
    }),
    handle: async ({ admin, caller: { role, name, data } }) => ({
      namespace: admin.namespace,
      role,
      name,
      ...(data === false && { data }),
    }),
  }),
  route({
    id: 'runDoctor',
    method: 'GET',
    path: '/doctor',
    summary: 'Examine Redis and the fleet',
    roles: VIEWERS,
    withoutData: { shows: bare.listOf(bare.finding) },
    reply: replies.listOf(replies.finding),
    handle: async ({ admin }) => ({ items: await admin.doctor() }),
  }),
  route({
    id: 'listNodes',
    method: 'GET',
    path: '/nodes',
    summary: 'Live nodes, and those that died lately',
    roles: VIEWERS,
    withoutData: { shows: bare.listOf(bare.node) },
    reply: replies.listOf(replies.node),
    handle: async ({ admin }) => ({ items: await admin.nodes.list() }),
  }),
  route({
    id: 'updateNode',
    method: 'PATCH',
    path: '/nodes/:idOrName',
    summary:
      'Set the concurrency of one process by id, or of all of a name; 0 drains, and null returns to the value in code',
    roles: ADMINS,
    withoutData: { takes: ['concurrency'], shows: bare.listOf(bare.node) },
    body: z.strictObject({ concurrency: z.int().nullable() }),
    reply: replies.listOf(replies.node),
    handle: async ({ admin, params, body }) => ({ items: await admin.nodes.update(params.idOrName, body) }),
  }),
  route({
    id: 'listSingletons',
    method: 'GET',
    path: '/singletons',
    summary: 'List singletons, with their holders',
    roles: VIEWERS,
    withoutData: { shows: bare.listOf(bare.singleton) },
    reply: replies.listOf(replies.singleton),
    handle: async ({ admin }) => ({ items: await admin.singletons.list() }),
  }),
  ...SINGLETON_ACTIONS.map(([action, id, segment, summary]) =>
    route({
      id,
      method: 'POST',
      path: `/singletons/:name/${segment}`,
      summary,
      roles: ADMINS,
      withoutData: {},
      handle: ({ admin, params }) => admin.singletons[action](params.name),
    }),
  ),
  route({
    id: 'removeSingleton',
    method: 'DELETE',
    path: '/singletons/:name',
    summary: 'Forget a singleton that nobody holds',
    roles: ADMINS,
    withoutData: {},
    handle: ({ admin, params }) => admin.singletons.remove(params.name),
  }),
  route({
    id: 'listTokens',
    method: 'GET',
    path: '/tokens',
    summary: 'The names and roles of the tokens',
    roles: ADMINS,
    withoutData: { shows: bare.listOf(bare.token) },
    reply: replies.listOf(replies.token),
    handle: async ({ admin }) => ({ items: await admin.tokens.list() }),
  }),
  route({
    id: 'createToken',
    method: 'POST',
    path: '/tokens',
    summary: 'Create a token, which is shown only this once',
    roles: ADMINS,
    withoutData: {
      takes: ['name', 'role', 'data'],
      check({ body }) {
        if (body.data !== false) throw refusal('A token without "data": false');
      },
      shows: { ...bare.token, token: true },
    },
    body: z.strictObject({ name: z.string(), role: replies.role, data: z.boolean().optional() }),
    reply: replies.token.extend({ token: z.string() }),
    status: 201,
    handle: ({ admin, body }) => admin.tokens.create(body),
  }),
  route({
    id: 'revokeToken',
    method: 'DELETE',
    path: '/tokens/:name',
    summary: 'Revoke a token',
    roles: ADMINS,
    // With no token left, a server that starts lets a local request in as a full admin.
    withoutData: 'refuse',
    handle: ({ admin, params }) => admin.tokens.revoke(params.name),
  }),
];
