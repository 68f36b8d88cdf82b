// The code that wrote the fixture of waits. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-waits';
export const SEATS = 20;
export const EMBARGO = new Date('2199-01-01T00:00Z');

const queue = defineQueue({ name: 'panels', keep });

export const brief = defineTask({
  name: 'brief',
  queue: defineQueue({ name: 'briefs', shards: 3, keep }),
  run: (_: unknown, ctx) => ctx.meta.by,
});

export const panel = defineWorkflow({
  name: 'panel',
  queue,
  data: () => ({ votes: [] as unknown[] }),
  steps: (w) => [
    w.iterate(
      'seats',
      () => Array.from({ length: SEATS }, (_, seat) => seat),
      [w.waitFor('vote', { onSignal: (ctx, vote) => ctx.data.votes.push(vote) })],
      { concurrency: SEATS },
    ),
  ],
});

export const release = defineWorkflow({
  name: 'release',
  queue,
  steps: (w) => [
    w.parallel('all', [
      [w.call('plain', brief)],
      [w.call('own', brief, undefined, { priority: -3, meta: { by: 'bo' } })],
      [w.sleep('embargo', EMBARGO)],
    ]),
  ],
});
