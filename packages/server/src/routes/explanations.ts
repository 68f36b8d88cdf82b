import { explanation, listOf } from '../reply-schemas/index.js';
import { route, VIEWERS } from '../route.js';
import * as bare from '../without-data/replies.js';

const answer = {
  method: 'GET',
  roles: VIEWERS,
  withoutData: { shows: bare.listOf(bare.explanation) },
  reply: listOf(explanation),
} as const;

export const explanationRoutes = [
  route({
    ...answer,
    id: 'explainQueue',
    path: '/queues/:queue/explain',
    summary: "What keeps the queue's waiting tasks from starting, most binding first",
    handle: async ({ admin, params }) => ({ items: await admin.queues.explain(params.queue) }),
  }),
  route({
    ...answer,
    id: 'explainTask',
    path: '/tasks/:id/explain',
    summary: 'What keeps the task from starting, most binding first',
    handle: async ({ admin, params }) => ({ items: await admin.tasks.explain(params.id) }),
  }),
];
