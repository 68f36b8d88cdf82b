import { FINAL_STATES } from '@drover/admin/api';
import { defineTask } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { paging, queryList, runOptions } from '../request-schemas.js';
import { EVERYONE, PRODUCERS, route } from '../route.js';
import * as bare from '../without-data/replies.js';
import { withQueue } from './enqueue.js';

/** The whole body is in memory, and the request lasts until the last is written. */
const MAX_INPUTS = 100_000;

export const fanOutRoutes = [
  route({
    id: 'fanOut',
    method: 'POST',
    path: '/tasks/fan-out',
    summary: 'Enqueue a child for each input, and one task that ends when they all have',
    roles: PRODUCERS,
    withoutData: { takes: 'own', shows: bare.created },
    body: runOptions.extend({
      task: z.string(),
      inputs: z.array(z.unknown()).max(MAX_INPUTS),
      onSettled: z
        .strictObject({ task: z.string(), queue: runOptions.shape.queue })
        .optional()
        .describe('A task to enqueue once, when every child has ended'),
    }),
    reply: replies.created,
    status: 201,
    async handle({ admin, body: { task, inputs, onSettled: named, ...given } }) {
      const onSettled =
        named && defineTask({ name: named.task, queue: (await withQueue(admin, named.task, named)).queue });
      return { id: await admin.producer.fanOut(task, inputs, { ...(await withQueue(admin, task, given)), onSettled }) };
    },
  }),
  route({
    id: 'listChildren',
    method: 'GET',
    path: '/tasks/:id/children',
    summary: "A fan-out's children that have ended, by index; a page may be empty and still have a cursor",
    roles: EVERYONE,
    withoutData: { takes: ['state', 'cursor', 'limit'], shows: bare.pageOf(bare.childOutcome) },
    query: z.strictObject({ state: queryList(FINAL_STATES).optional(), ...paging }),
    reply: replies.pageOf(replies.childOutcome),
    handle: ({ admin, params, query }) => admin.tasks.children(params.id, query),
  }),
];
