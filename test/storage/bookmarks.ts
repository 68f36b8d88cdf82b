// The code that wrote the fixture of bookmarks. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, defineWorkflow } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-bookmarks';
export const PARCELS = Array.from({ length: 18 }, (_, index) => `parcel ${index}`.padEnd(60, '.'));

/** The worker that wrote the fixture did not have it. */
export const weigh = defineTask({ name: 'weigh', queue: defineQueue({ name: 'scales', keep }), run: (n: number) => n });

export const dispatch = defineWorkflow({
  name: 'dispatch',
  queue: defineQueue({ name: 'dispatch', keep }),
  data: (_: string[]) => ({ sent: [] as string[] }),
  steps: (w) => [
    w.waitFor('start'),
    w.iterate(
      'parcels',
      (ctx) => ctx.input,
      (w) => [
        w.compensated('send', {
          steps: [
            w.step('label', (ctx) => ctx.data.sent.push(ctx.currentIteration), { undo: () => {} }),
            w.condition('heavy', (ctx) => ctx.currentKey === 9, {
              whenTrue: [w.call('weigh', weigh, () => 9)],
              whenFalse: [w.waitFor('collected')],
            }),
          ],
        }),
      ],
      { concurrency: PARCELS.length },
    ),
    w.waitFor('paid'),
  ],
});
